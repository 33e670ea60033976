/* gk's C API. docs/embedding.md is the guide.
 *
 * A function that can fail returns a status. If `error` is not null, a failure also leaves there an
 * error to release. Handles count their references, keep alive what they need, may be released in
 * any order, and may be used from any thread. Text that a handle gives lives as long as the handle.
 *
 * A `stream` is a CUstream or cudaStream_t. Null is the context's own, and GK_STREAM_LEGACY is
 * CUDA's default stream. On the CPU, work is done when its call returns. */
#ifndef GK_GK_H
#define GK_GK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GK_MAX_RANK 8
#define GK_STREAM_LEGACY ((void*)1)

typedef struct gk_context gk_context;
typedef struct gk_module gk_module;
typedef struct gk_kernel gk_kernel;
typedef struct gk_array gk_array;
typedef struct gk_results gk_results;
typedef struct gk_error gk_error;
struct DLManagedTensor;

/* docs/errors.md describes each. */
typedef enum gk_status {
    GK_OK,
    GK_ERROR_SYNTAX,
    GK_ERROR_NAME,
    GK_ERROR_TYPE,
    GK_ERROR_RANK,
    GK_ERROR_SHAPE,
    GK_ERROR_ARGUMENT,
    GK_ERROR_CONTEXT,
    GK_ERROR_INDEX,
    GK_ERROR_VALUE,
    GK_ERROR_ASSERTION,
    GK_ERROR_FILE,
    GK_ERROR_LIMIT,
    GK_ERROR_MEMORY,
    GK_ERROR_UNAVAILABLE = 100, /* a device or a compiler is missing */
    GK_ERROR_DEVICE,            /* one failed */
    GK_ERROR_INTERNAL,
    GK_ERROR_INTERRUPTED /* by the context's `should_stop` */
} gk_status;

typedef enum gk_dtype {
    GK_BOOL,
    GK_I8,
    GK_I16,
    GK_I32,
    GK_I64,
    GK_U8,
    GK_U16,
    GK_U32,
    GK_U64,
    GK_F16,
    GK_BF16,
    GK_F32,
    GK_F64,
    GK_F8E4M3, /* with no infinity, as PyTorch's float8_e4m3fn */
    GK_F8E5M2,
    GK_C64, /* two floats: the real part, then the imaginary */
    GK_C128
} gk_dtype;

const char* gk_version(void);
const char* gk_status_name(gk_status status);
const char* gk_dtype_name(gk_dtype dtype);
size_t gk_dtype_size(gk_dtype dtype);

/* Errors. One that has no place has an empty file and the line 0. */

/* As the program prints it: the place, the message, the marked source and the hint. */
const char* gk_error_message(const gk_error* error);
/* The message alone, and the fix, which is empty if none is known. */
const char* gk_error_bare_message(const gk_error* error);
const char* gk_error_hint(const gk_error* error);
const char* gk_error_file(const gk_error* error);
size_t gk_error_line(const gk_error* error);
size_t gk_error_column(const gk_error* error);
/* Just past the marked text. Lines and columns count from 1, and columns count characters. */
size_t gk_error_end_line(const gk_error* error);
size_t gk_error_end_column(const gk_error* error);
void gk_error_release(gk_error* error);

/* Contexts */

/* Set `size` to its sizeof. A null member takes its value from the environment, as the program
 * does. */
typedef struct gk_context_options {
    size_t size;
    const char* device;    /* "auto", "cpu", "cuda" or "cuda:N" */
    const char* math;      /* "default", "exact" or "fast" */
    const char* cache_dir; /* the module cache, a folder from `gk build`, or "" for neither */
    /* The host's, in place of one of the context's own. It must outlive all handles. */
    void* stream;
    const char* nvrtc_dirs; /* folders, with ':' between, searched first for NVRTC and cuFFT */
    /* Asked every 50 ms or so during a long compile, kernel, loop or wait, in the caller's thread.
     * An answer other than 0 ends that work with GK_ERROR_INTERRUPTED. */
    int (*should_stop)(void* user);
    void* should_stop_user;
    /* The bytes that the context's arrays may take at one time. Work that needs more fails with
     * GK_ERROR_MEMORY. 0 takes GK_MEMORY_LIMIT, and without that there is no limit. */
    uint64_t memory_limit;
} gk_context_options;

typedef struct gk_stats {
    size_t size; /* set by the caller */
    uint64_t compiles;
    double compile_ms;
    uint64_t disk_hits;
    uint64_t launches;
    uint64_t peak_bytes;
    uint64_t memory_limit; /* 0 for none */
} gk_stats;

gk_status gk_context_create(const gk_context_options* options, gk_context** context,
                            gk_error** error);
gk_context* gk_context_retain(gk_context* context);
void gk_context_release(gk_context* context);
/* "cpu" or "cuda:N" */
const char* gk_context_device(const gk_context* context);
void* gk_context_stream(const gk_context* context);
void gk_context_stats(const gk_context* context, gk_stats* stats);
/* Waits for the stream, and reports a late error: a bad index or a failed assertion in work on a
 * GPU. docs/embedding.md says which thread gets one. */
gk_status gk_context_synchronize(gk_context* context, void* stream, gk_error** error);
/* The same for all work on the device, whatever its stream. No stream may be in a capture. */
gk_status gk_context_synchronize_all(gk_context* context, gk_error** error);
/* Waits for the stream and releases the arrays that were held for its work, but leaves late errors
 * for later. While the stream is being captured it does nothing. */
gk_status gk_context_wait(gk_context* context, void* stream, gk_error** error);
/* Gives the late errors of this thread's calls so far to whichever thread synchronizes next, as the
 * end of the thread does. */
void gk_hand_over_errors(void);

/* Arrays. Strides count elements, and may be zero or negative. */

typedef struct gk_layout {
    gk_dtype dtype;
    int rank;
    int64_t shape[GK_MAX_RANK];
    int64_t strides[GK_MAX_RANK];
} gk_layout;

/* A dense, row-major array, copied from `host` unless that is null. */
gk_status gk_array_create(gk_context* context, gk_dtype dtype, int rank, const int64_t* shape,
                          const void* host, gk_array** array, gk_error** error);
/* The host's own device memory. Null strides are row-major. If `release` is not null, it is called
 * with `owner` once the array and all work on it are gone, or at once on a failure. */
gk_status gk_array_wrap(gk_context* context, void* data, gk_dtype dtype, int rank,
                        const int64_t* shape, const int64_t* strides, void (*release)(void* owner),
                        void* owner, gk_array** array, gk_error** error);
/* Takes the tensor over, also on a failure. It must be ready for work on the context's stream. */
gk_status gk_array_from_dlpack(gk_context* context, struct DLManagedTensor* tensor,
                               gk_array** array, gk_error** error);
/* Makes `stream`, on which the tensor will be used, wait for the work so far. */
gk_status gk_array_to_dlpack(gk_array* array, void* stream, struct DLManagedTensor** tensor,
                             gk_error** error);
gk_array* gk_array_retain(gk_array* array);
void gk_array_release(gk_array* array);
const gk_layout* gk_array_layout(const gk_array* array);
void* gk_array_data(const gk_array* array);
const char* gk_array_device(const gk_array* array);
/* Waits, and copies the `count` elements to the host in row-major order, cast to `dtype`. */
gk_status gk_array_read(gk_array* array, gk_dtype dtype, void* host, size_t count,
                        gk_error** error);

/* Arguments and results */

typedef enum gk_argument_kind {
    GK_NONE,
    GK_ARRAY,
    GK_INTEGER,
    GK_FLOAT,
    GK_BOOLEAN,
    GK_STRING,
    GK_DTYPE,
    GK_INTEGERS,
    GK_FLOATS,
    GK_BOOLEANS,
    GK_UNSIGNED, /* for 2^63 and up; a constant of the code, so each value compiles again */
    GK_TYPED,    /* a number with an element type if `rank` is 0, or else a list of them */
    GK_TUPLE,    /* `count` items of any kind */
    GK_RECORD,   /* the same, each with a name */
    GK_COMPLEX   /* one number, whose two parts `reals` points to */
} gk_argument_kind;

/* Elements in the host's memory, which are read during the call and travel with the launch. */
typedef struct gk_typed {
    gk_dtype dtype;
    const void* elements;
} gk_typed;

/* Only the member that `kind` names is read, and booleans are integers. Numbers and lists of them
 * are untyped, except as GK_TYPED. */
typedef struct gk_argument {
    gk_argument_kind kind;
    const char* name; /* null for one by position */
    union {
        gk_array* array;
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        const char* string;
        gk_dtype dtype;
        const int64_t* integers;
        const double* reals;
        const gk_typed* typed;
        const struct gk_argument* items;
    } as;
    size_t count;         /* of a list's numbers, or of a tuple's or record's items */
    int rank;             /* above 1 for a list of lists, whose numbers are in row-major order */
    const int64_t* shape; /* of that list */
} gk_argument;

/* The arrays of a tuple or record, with those of nested ones in order among them; or else one. */
size_t gk_results_count(const gk_results* results);
int gk_results_is_tuple(const gk_results* results);
/* Retain it to keep it longer than the results. */
gk_array* gk_results_get(const gk_results* results, size_t index);
/* The same arrays as they nest, with their names: a GK_ARRAY, GK_TUPLE or GK_RECORD. It lives as
 * long as the results, and may be an argument of the next call. */
const gk_argument* gk_results_form(const gk_results* results);
void gk_results_release(gk_results* results);

/* Modules */

typedef void (*gk_text_callback)(const char* text, void* user);
/* Gives the text that an `import` of this name stands for, or null to refuse it. The text is copied
 * before the resolver is asked again. It is asked only during the call that it was passed to. */
typedef const char* (*gk_import_resolver)(const char* name, void* user);

/* Parses the source, which errors call `name`. Its imports are files, relative to that. */
gk_status gk_module_compile(gk_context* context, const char* source, const char* name,
                            gk_module** module, gk_error** error);
gk_status gk_module_compile_file(gk_context* context, const char* path, gk_module** module,
                                 gk_error** error);
/* As gk_module_compile, with the imports from among the other sources, by their names. */
gk_status gk_module_compile_sources(gk_context* context, size_t count, const char* const* sources,
                                    const char* const* names, gk_module** module, gk_error** error);
/* As gk_module_compile, but it reads no file. With a null resolver, an import is an error. */
gk_status gk_module_compile_with_resolver(gk_context* context, const char* source, const char* name,
                                          gk_import_resolver resolver, void* user,
                                          gk_module** module, gk_error** error);
gk_module* gk_module_retain(gk_module* module);
void gk_module_release(gk_module* module);
/* The name of one of its own definitions, or null past the last. */
const char* gk_module_definition(const gk_module* module, size_t index);
/* Source number 0 is its own, and the rest are its imports. Both give null past the last. */
const char* gk_module_source(const gk_module* module, size_t index);
const char* gk_module_source_name(const gk_module* module, size_t index);
/* Runs its top level. `params` are "name=value", and `print` gets each line that it prints. */
gk_status gk_module_run(gk_module* module, size_t count, const char* const* params,
                        gk_text_callback print, void* user, gk_error** error);
/* The same, but `load`, `save` and a picture that goes to a file are errors. */
gk_status gk_module_run_without_files(gk_module* module, size_t count, const char* const* params,
                                      gk_text_callback print, void* user, gk_error** error);
/* A kernel or fn of the module, of its imports or of the standard library. */
gk_status gk_module_kernel(gk_module* module, const char* name, gk_kernel** kernel,
                           gk_error** error);
/* Statements that end in an expression, as a kernel with these parameters. It reaches no file:
 * an import is an error. Recent ones are kept. */
gk_status gk_context_formula(gk_context* context, const char* source, size_t count,
                             const char* const* names, gk_kernel** kernel, gk_error** error);
/* The same, with imports from the resolver. One that imports is not kept. */
gk_status gk_context_formula_with_resolver(gk_context* context, const char* source, size_t count,
                                           const char* const* names, gk_import_resolver resolver,
                                           void* user, gk_kernel** kernel, gk_error** error);

/* Kernels */

gk_kernel* gk_kernel_retain(gk_kernel* kernel);
void gk_kernel_release(gk_kernel* kernel);
const char* gk_kernel_signature(const gk_kernel* kernel);
const char* gk_kernel_help(const gk_kernel* kernel);
/* A parameter's name, or null past the last. */
const char* gk_kernel_parameter(const gk_kernel* kernel, size_t index);
/* Gives `receive` each name that the kernel needs from its caller, once, in the order of the text:
 * the parameters that it reads, and the names that it reads and nothing defines. */
gk_status gk_kernel_names_read(gk_kernel* kernel, gk_text_callback receive, void* user,
                               gk_error** error);

/* Queues the work on the context's stream. */
gk_status gk_kernel_call(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                         gk_results** results, gk_error** error);
/* Leaves the results in the caller's arrays, as if all arguments were read first. On another stream
 * than the context's, the caller orders the work and keeps the arguments alive. It can be captured
 * into a CUDA graph, which the context and the arrays must outlive. */
gk_status gk_kernel_launch(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                           size_t output_count, gk_array* const* outputs, void* stream,
                           gk_error** error);
/* Compiles and loads for that launch, so that the launch itself is quick. */
gk_status gk_kernel_prepare(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                            size_t output_count, gk_array* const* outputs, void* stream,
                            gk_error** error);

typedef struct gk_result_layouts {
    size_t size; /* set by the caller, as are the next two */
    size_t capacity;
    gk_layout* layouts;
    size_t count; /* may be above the capacity, and then only that many are filled */
    int is_tuple;
    int has_shapes; /* 0 where they depend on a branch or on elements: then only types and ranks are
                       set */
} gk_result_layouts;

/* Runs and compiles nothing. */
gk_status gk_kernel_result_layouts(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                                   void* stream, gk_result_layouts* results, gk_error** error);
/* Runs and compiles nothing. Gives results that say only how they nest: each array is null. */
gk_status gk_kernel_result_form(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                                gk_results** results, gk_error** error);
/* `stage` is "plan", "cuda" or "ir", as for `gk emit`. */
gk_status gk_kernel_emit(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                         const char* stage, gk_text_callback receive, void* user, gk_error** error);

/* Sessions: a top level whose definitions and variables last from one entry to the next. */

typedef struct gk_session gk_session;

/* Set `size` to its sizeof. What a null callback would get is dropped. */
typedef struct gk_session_output {
    size_t size;
    gk_text_callback print; /* each line */
    gk_text_callback show;  /* the value of an expression that ends the entry, as it would print */
    void (*draw)(const void* png, size_t size, void* user); /* a picture that goes to no file */
    gk_text_callback define; /* the name of each kernel and fn of an entry that has succeeded */
    void* user;
} gk_session_output;

gk_status gk_session_create(gk_context* context, gk_session** session, gk_error** error);
void gk_session_release(gk_session* session);
/* Runs an entry, with `params` as for gk_module_run. A failure leaves every name as it was. */
gk_status gk_session_run(gk_session* session, const char* source, const char* name, size_t count,
                         const char* const* params, const gk_session_output* output,
                         gk_error** error);
/* Gives the variable of the argument's name a copy of its value. */
gk_status gk_session_set(gk_session* session, const gk_argument* variable, gk_error** error);
/* `receive` gets a copy of the variable. To keep an array of it, retain that. */
gk_status gk_session_get(gk_session* session, const char* name,
                         void (*receive)(const gk_argument* value, void* user), void* user,
                         gk_error** error);
/* `receive` gets the imports, constants and definitions that stand now, as a module's source. */
gk_status gk_session_definitions(gk_session* session, gk_text_callback receive, void* user,
                                 gk_error** error);

/* Outlines */

/* A parameter as it is written. The texts have no NUL at their end, and are empty if left out. */
typedef struct gk_parameter_form {
    const char* annotation;
    size_t annotation_length;
    const char* default_value;
    size_t default_length;
    int is_name_only;
} gk_parameter_form;

/* Past the last parameter, all is empty. */
gk_parameter_form gk_kernel_parameter_form(const gk_kernel* kernel, size_t index);

/* Describes the results of a call whose sizes may be left open, for a host that traces. It reads no
 * element and runs nothing. `symbols` is null, or has GK_MAX_RANK numbers for each argument: for
 * each axis of an array, or first for an integer, the symbol from 0 that stands in its place, or
 * -1. `receive` gets a JSON object:
 *
 *   "terms"   by their names: ["constant", 3], ["symbol", 0], or an operation on earlier terms,
 *             such as ["add", "t0", "t1"]
 *   "guards"  the terms that must be true for the sizes to hold
 *   "result"  a list for a tuple, or {"dtype": "f32", "shape": ["t2", null]}. A size is null where
 *             elements, or a branch that cannot be told, decide it */
gk_status gk_kernel_outline(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                            const int* symbols, gk_text_callback receive, void* user,
                            gk_error** error);

/* Chunks */

/* Some arrays of a call, cut at the same places along one axis each, for a call on each chunk. */
typedef struct gk_split {
    size_t size;     /* set by the caller, as are the rest */
    const int* axes; /* for each argument, its axis that is cut, or -1 */
    int64_t least;   /* the length of the shortest chunk */
    int64_t most;    /* that of the whole axis, or -1 if it is unknown */
    int may_reduce;  /* a result that is reduced over the whole axis is no error */
} gk_split;

/* How a chunk's result lies in the result of the call on the whole arrays. */
typedef struct gk_reach {
    size_t size;    /* set by the caller */
    int axis;       /* the result's that is cut, or -1 if every chunk gives the same result */
    int is_reduced; /* it comes from reductions of the chunk, and the rest says nothing */
    int64_t growth; /* the length of that axis, less the chunk's */
    /* Along it, element i of a chunk that starts at s is element s + i of the whole result, except
     * for this many elements at each end, which need the chunk's neighbours. */
    int64_t front;
    int64_t back;
    int rank;
    int64_t shape[GK_MAX_RANK]; /* -1 for the axis that is cut, and where elements decide a size */
} gk_reach;

/* Works that out for one result from the checked program. It runs nothing, and ignores the sizes
 * of the axes that are cut. Where it cannot show that chunks give parts of the whole result, it
 * fails with GK_ERROR_CONTEXT, at the operation that stands in the way. */
gk_status gk_kernel_reach(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                          const gk_split* split, size_t result, gk_reach* reach, gk_error** error);

/* Gets one stage. To keep a kernel, retain it. `work` takes a window of each input, and gives the
 * parts of the stage's value as a tuple; where it is null, the whole kernel's `result` serves.
 * `combine` is null unless the stage reduces. The work then takes three more integers for each cut:
 * where in its window the elements to reduce start, their count, and where they start in the whole.
 * `combine` takes each part of several runs, stacked along a new first axis. The description is a
 * JSON object:
 *
 *   "inputs"  each an "array" of the call, a "part" of an earlier "stage", or that many
 *             "positions" from 0; "pick" is null or [axis, start, step, count]; "cuts" has the cut
 *             of each axis, or null. Along a cut, an input may be longer than the cut's "length",
 *             and its window is then as much longer
 *   "cuts"    each with its "id", the [array, axis] that it is "like", the value's "axis" or null,
 *             and "growth", "front" and "back" as in gk_reach. A window has at "least" that many
 *             elements, or all. If it "wraps", one at an end needs that many of the other end too.
 *             Unless it "is_used", any one window will do
 *   "types", "shape"  of the parts
 *   "result"  the call's that the stage gives, or null */
typedef void (*gk_stage_callback)(const char* description, gk_kernel* work, gk_kernel* combine,
                                  void* user);

/* Splits a call into stages that each run once for every chunk, and gives each after those that it
 * needs. It reads no element. `chunks` has GK_MAX_RANK numbers for each array, those in tuples and
 * records among them: the longest chunk along each axis, or 0 for one piece. The sizes must be fit
 * for the call. What cannot be split fails with GK_ERROR_CONTEXT. */
gk_status gk_kernel_stages(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                           const int64_t* chunks, gk_stage_callback receive, void* user,
                           gk_error** error);

#ifdef __cplusplus
}
#endif
#endif
