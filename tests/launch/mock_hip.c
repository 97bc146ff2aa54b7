// A mock of the HIP 6 runtime, for testing regscope's side of a GPU launch: the worker, guards, modes and errors.
//
// Device memory is host memory, and every kernel is `accumulate` of grid.hip. A negative `count` selects a failure.
//
// Asynchronous operations are nodes of a dependency graph. A node runs only when a synchronization needs it, and
// independent graph nodes run in reverse order. So a missing synchronization or dependency gives wrong results.
//
// -DNONCONFORMING makes hipGraphGetRootNodes omit a root and accept a null graph.
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, NOT_FOUND = 500, NOT_READY = 600, ILLEGAL_ADDRESS = 700, UNJOINED = 904 };
enum { COUNT_CRASH = -1, COUNT_HANG = -2, COUNT_ILLEGAL_ADDRESS = -3, COUNT_UNDERRUN = -4, COUNT_PRINT = -5 };
enum { MAX_NODES = 16, DEVICE_MEMORY_BYTES = 1 << 16, ATTRIBUTE_IMAGE_SUPPORT = 10014 };

typedef struct { unsigned x, y, z; } Dim3;
typedef struct { int bias; } Module;
typedef struct Graph Graph;

typedef struct Node {
    enum { EMPTY, COPY, KERNEL, CHILD_GRAPH } kind;
    struct { void* destination; const void* source; size_t size; } copy;
    struct { Module* module; Dim3 grid, block; int *y, count; } kernel;
    Graph* child_graph;
    struct Node* dependencies[MAX_NODES];
    size_t dependency_count;
    bool is_complete;
    float completion_milliseconds;
} Node;

struct Graph { Node* nodes[MAX_NODES]; size_t node_count; };
// A stream, or an event: the last node that was enqueued or recorded, and the graph under capture, if any.
typedef struct { Node* last_node; Graph* capture; } Stream, Event;
typedef struct { Dim3 block; void* extra; Module* function; Dim3 grid; void** parameters; } KernelNodeParams;

static Stream default_stream;
static atomic_int sticky_error;
static atomic_size_t allocated_bytes;
static _Thread_local float clock_milliseconds;
static _Thread_local int launch_count;

static void run_kernel(const Node* node) {
    Dim3 grid = node->kernel.grid, block = node->kernel.block;
    int *y = node->kernel.y, count = node->kernel.count, index = 0;
    if (count == COUNT_CRASH) fputs("Memory access fault by GPU node-1\n", stderr), abort();
    if (count == COUNT_HANG) pause();
    if (count == COUNT_ILLEGAL_ADDRESS) sticky_error = ILLEGAL_ADDRESS;
    if (count == COUNT_UNDERRUN) y[-1] = 0;
    if (count == COUNT_PRINT) printf("y[0] is %d\n", y[0]);
    for (unsigned workgroup = 0; workgroup < grid.x * grid.y * grid.z; workgroup++) {
        for (unsigned thread = 0; thread < block.x * block.y * block.z && index < count; thread++) {
            y[index++] += node->kernel.module->bias + 100000 * (workgroup / grid.x % grid.y) +
                          10000 * (workgroup % grid.x) + 100 * (thread / block.x % block.y) + thread % block.x;
        }
    }
    // Launches take 0.125, 0.25 and 0.375 ms in turn.
    clock_milliseconds += 0.125f * (1 + launch_count++ % 3);
}

// Runs `node` after its dependencies.
static int complete_node(Node* node) {
    if (!node || node->is_complete) return sticky_error;
    for (size_t index = 0; index < node->dependency_count; index++) complete_node(node->dependencies[index]);
    if (node->kind == COPY) memcpy(node->copy.destination, node->copy.source, node->copy.size);
    if (node->kind == KERNEL) run_kernel(node);
    if (node->kind == CHILD_GRAPH) {
        Graph* graph = node->child_graph;
        for (size_t index = graph->node_count; index--;) complete_node(graph->nodes[index]);
    }
    node->is_complete = true;
    node->completion_milliseconds = clock_milliseconds;
    return sticky_error;
}

// Allocates a copy of `node`, and adds it to `graph` if that is not null.
static int add_node(Node** result, Graph* graph, Node* const* dependencies, size_t dependency_count, Node node) {
    for (size_t index = 0; index < dependency_count; index++) {
        if (dependencies[index]) node.dependencies[node.dependency_count++] = dependencies[index];
    }
    *result = memcpy(malloc(sizeof node), &node, sizeof node);
    if (graph) graph->nodes[graph->node_count++] = *result;
    return SUCCESS;
}

static Stream* resolve_stream(Stream* stream) { return stream ? stream : &default_stream; }

static int enqueue_node(Stream* stream, Node node) {
    stream = resolve_stream(stream);
    return add_node(&stream->last_node, stream->capture, &stream->last_node, 1, node);
}

static Node create_copy_node(void* destination, const void* source, size_t size) {
    return (Node){COPY, .copy = {destination, source, size}};
}

static Node create_kernel_node(Module* module, Dim3 grid, Dim3 block, void** parameters) {
    return (Node){KERNEL, .kernel = {module, grid, block, *(int**)parameters[0], *(int*)parameters[1]}};
}

static bool depends_on(const Node* node, const Node* other) {
    for (size_t index = 0; index < node->dependency_count; index++) {
        if (depends_on(node->dependencies[index], other)) return true;
    }
    return node == other;
}

#define DEFINE_NO_OP(name) int name() { return SUCCESS; }
#define DEFINE_CONSTRUCTOR(name, type) int name(type** result) { return *result = calloc(1, sizeof(type)), SUCCESS; }
#define DEFINE_GETTER(name, value) int name(int* result) { return *result = value, SUCCESS; }

DEFINE_NO_OP(hipInit)
DEFINE_NO_OP(hipSetDevice)
DEFINE_GETTER(hipRuntimeGetVersion, 60300000)
DEFINE_GETTER(hipGetDeviceCount, 1)
DEFINE_GETTER(hipDeviceGet, 0)
DEFINE_CONSTRUCTOR(hipModuleLoadData, Module)
DEFINE_CONSTRUCTOR(hipStreamCreateWithFlags, Stream)
DEFINE_CONSTRUCTOR(hipEventCreateWithFlags, Event)
DEFINE_CONSTRUCTOR(hipGraphCreate, Graph)

const char* hipGetErrorName(int code) { return code == ILLEGAL_ADDRESS ? "hipErrorIllegalAddress" : "hipErrorOther"; }
const char* hipGetErrorString(int code) { return code == ILLEGAL_ADDRESS ? "illegal memory access" : "other error"; }
int hipDeviceGetName(char* name) { return strcpy(name, "Mock"), SUCCESS; }
int hipDeviceGetAttribute(int* value, int id) { return *value = id == ATTRIBUTE_IMAGE_SUPPORT ? 0 : 64, SUCCESS; }
int hipGetDevicePropertiesR0600(char* bytes) { return strcpy(bytes + 1160, "gfx942:sramecc+:xnack-"), SUCCESS; }

int hipModuleGetFunction(Module** function, Module* module, const char* symbol) {
    return *function = module, strcmp(symbol, "accumulate") ? NOT_FOUND : SUCCESS;
}

int hipModuleGetGlobal(int** address, size_t* size, Module* module) {
    return *address = &module->bias, *size = sizeof module->bias, SUCCESS;
}

// The capacity is small, so that a leak exhausts it. Each allocation is preceded by its size.
int hipMalloc(size_t** memory, size_t size) {
    if (allocated_bytes + size > DEVICE_MEMORY_BYTES) return OUT_OF_MEMORY;
    allocated_bytes += size;
    size_t* header = memset(malloc(sizeof size + size), 0xcd, sizeof size + size);
    return *header = size, *memory = header + 1, SUCCESS;
}

int hipFree(size_t* memory) {
    allocated_bytes -= memory[-1];
    return free(memory - 1), SUCCESS;
}

int hipHostMalloc(void** memory, size_t size) { return *memory = malloc(size), SUCCESS; }
int hipHostFree(void* memory) { return free(memory), SUCCESS; }

int hipStreamSynchronize(Stream* stream) { return complete_node(resolve_stream(stream)->last_node); }

int hipMemcpyHtoDAsync(void* destination, void* source, size_t size, Stream* stream) {
    return enqueue_node(stream, create_copy_node(destination, source, size));
}

int hipMemcpyHtoD(void* destination, void* source, size_t size) {
    return hipMemcpyHtoDAsync(destination, source, size, NULL), hipStreamSynchronize(NULL);
}

int hipMemcpyDtoHAsync(void*, void*, size_t, Stream*) __attribute__((alias("hipMemcpyHtoDAsync")));
int hipMemcpyDtoH(void*, void*, size_t) __attribute__((alias("hipMemcpyHtoD")));

int hipModuleLaunchKernel(Module* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned lds_bytes, Stream* stream, void** parameters) {
    Dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return enqueue_node(stream, create_kernel_node(function, grid, block, parameters));
}

int hipEventRecord(Event* event, Stream* stream) {
    return enqueue_node(stream, (Node){EMPTY}), *event = *resolve_stream(stream), SUCCESS;
}

// Waiting for an event that was recorded during a capture adds `stream` to that capture.
int hipStreamWaitEvent(Stream* stream, Event* event) {
    if (event->capture) stream->capture = event->capture;
    Node* dependencies[] = {stream->last_node, event->last_node};
    return add_node(&stream->last_node, stream->capture, dependencies, 2, (Node){EMPTY});
}

int hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    if (!start->last_node->is_complete || !end->last_node->is_complete) return NOT_READY;
    return *milliseconds = end->last_node->completion_milliseconds - start->last_node->completion_milliseconds, SUCCESS;
}

int hipStreamBeginCapture(Stream* stream) { return hipGraphCreate(&stream->capture); }

int hipStreamEndCapture(Stream* stream, Graph** graph) {
    for (size_t index = 0; index < stream->capture->node_count; index++) {
        if (!depends_on(stream->last_node, stream->capture->nodes[index])) return UNJOINED;
    }
    return *graph = stream->capture, *stream = (Stream){0}, SUCCESS;
}

int hipGraphAddEmptyNode(Node** node, Graph* graph, Node** dependencies, size_t count) {
    return add_node(node, graph, dependencies, count, (Node){EMPTY});
}

int hipGraphAddMemcpyNode1D(Node** node, Graph* graph, Node** dependencies, size_t count, void* destination,
                            void* source, size_t size) {
    if (size == 0) return INVALID_VALUE;
    return add_node(node, graph, dependencies, count, create_copy_node(destination, source, size));
}

int hipGraphAddKernelNode(Node** node, Graph* graph, Node** dependencies, size_t count, KernelNodeParams* kernel) {
    return add_node(node, graph, dependencies, count,
                    create_kernel_node(kernel->function, kernel->grid, kernel->block, kernel->parameters));
}

int hipGraphGetRootNodes(Graph* graph, Node** nodes, size_t* count) {
    size_t first_index = 0, root_count = 0;
#ifdef NONCONFORMING
    if (!graph) return SUCCESS;
    first_index = 1;
#endif
    if (!graph || !count) return INVALID_VALUE;
    for (size_t index = first_index; index < graph->node_count && !(nodes && root_count == *count); index++) {
        if (graph->nodes[index]->dependency_count > 0) continue;
        if (nodes) nodes[root_count] = graph->nodes[index];
        root_count++;
    }
    for (size_t index = root_count; nodes && index < *count; index++) nodes[index] = NULL;
    return *count = root_count, SUCCESS;
}

int hipGraphInstantiateWithFlags(Graph** executable, Graph* graph) { return *executable = graph, SUCCESS; }
int hipGraphLaunch(Graph* graph, Stream* stream) { return enqueue_node(stream, (Node){CHILD_GRAPH, .child_graph = graph}); }
