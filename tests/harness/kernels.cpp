/* The kernels' own source, compiled for the fibres. */
#include "device.h"

#include "cuda/kernels.cu" // NOLINT(bugprone-suspicious-include)
