/* The same kernel, compiled for the fibres. */
#include "device.h"

#include "own_kernel.cu" // NOLINT(bugprone-suspicious-include)
