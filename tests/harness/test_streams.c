/* The mock runtime's own ordering: a missing wait must show. */
#include "support/test.h"

#include <cuda_runtime_api.h>

static cudaStream_t origin, branch;
static cudaEvent_t forked, joined;
static char *cells;

static void order(cudaEvent_t event, cudaStream_t first, cudaStream_t second) {
    assert_int_equal(cudaEventRecord(event, first), cudaSuccess);
    assert_int_equal(cudaStreamWaitEvent(second, event, 0), cudaSuccess);
}

/* Passes a 7 from the origin through the branch and back, into the third cell. */
static void relay(bool forks, bool joins) {
    cudaMemsetAsync(cells, 7, 1, origin);
    if (forks)
        order(forked, origin, branch);
    cudaMemcpyAsync(cells + 1, cells, 1, cudaMemcpyDefault, branch);
    if (joins)
        order(joined, branch, origin);
    cudaMemcpyAsync(cells + 2, cells + 1, 1, cudaMemcpyDefault, origin);
}

static char take_result(void) {
    assert_int_equal(cudaStreamSynchronize(origin), cudaSuccess);
    const char result = cells[2];
    cudaMemsetAsync(cells, 0, 3, branch);
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    return result;
}

static void a_missing_wait_reads_stale_data(void **state) {
    (void)state;
    relay(true, true);
    assert_int_equal(cudaEventQuery(joined), cudaErrorNotReady);
    assert_int_equal(cudaEventSynchronize(joined), cudaSuccess);
    assert_int_equal(cudaEventQuery(joined), cudaSuccess);
    assert_int_equal(take_result(), 7);
    relay(false, true);
    assert_int_equal(take_result(), 0);
    relay(true, false);
    assert_int_equal(take_result(), 0);
}

static void a_graph_holds_only_joined_branches(void **state) {
    (void)state;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    assert_int_equal(cudaEventRecord(joined, branch), cudaSuccess);
    assert_int_equal(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_int_equal(cudaStreamWaitEvent(origin, joined, 0), cudaErrorStreamCaptureIsolation);
    relay(true, false);
    assert_int_equal(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureUnjoined);
    assert_int_equal(cudaStreamWaitEvent(branch, forked, 0), cudaErrorInvalidValue);

    assert_int_equal(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal), cudaSuccess);
    relay(true, true);
    assert_int_equal(cudaStreamEndCapture(origin, &graph), cudaSuccess);
    assert_int_equal(cudaGraphInstantiateWithFlags(&replay, graph, 0), cudaSuccess);
    cudaGraphDestroy(graph);
    assert_int_equal(take_result(), 0);
    assert_int_equal(cudaGraphLaunch(replay, origin), cudaSuccess);
    assert_int_equal(take_result(), 7);
    cudaGraphExecDestroy(replay);
}

int main(void) {
    if (cudaStreamCreateWithFlags(&origin, cudaStreamNonBlocking) ||
        cudaStreamCreateWithFlags(&branch, cudaStreamNonBlocking) ||
        cudaEventCreateWithFlags(&forked, cudaEventDisableTiming) ||
        cudaEventCreateWithFlags(&joined, cudaEventDisableTiming) || cudaMallocHost((void **)&cells, 3))
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_missing_wait_reads_stale_data),
                                       cmocka_unit_test(a_graph_holds_only_joined_branches)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    cudaEventDestroy(forked);
    cudaEventDestroy(joined);
    return failed;
}
