/* The length of a vector, through the C API. */
#include <gk/gk.h>
#include <stdio.h>

int main(void) {
    const float elements[] = {3, 4, 12};
    const int64_t shape[] = {3};
    gk_error* error = NULL;
    gk_context* context = NULL;
    gk_module* module = NULL;
    gk_kernel* kernel = NULL;
    gk_results* results = NULL;
    gk_argument x = {.kind = GK_ARRAY};
    double length = 0;

    const int failed = gk_context_create(NULL, &context, &error) ||
                       gk_module_compile(context, "kernel length(x) { return sqrt(sum(x * x)) }",
                                         "length.gk", &module, &error) ||
                       gk_module_kernel(module, "length", &kernel, &error) ||
                       gk_array_create(context, GK_F32, 1, shape, elements, &x.as.array, &error) ||
                       gk_kernel_call(kernel, 1, &x, &results, &error) ||
                       gk_array_read(gk_results_get(results, 0), GK_F64, &length, 1, &error);
    if (failed) {
        fprintf(stderr, "%s\n", gk_error_message(error));
    } else {
        printf("%g\n", length);
    }

    /* Each of these takes null. */
    gk_results_release(results);
    gk_array_release(x.as.array);
    gk_kernel_release(kernel);
    gk_module_release(module);
    gk_context_release(context);
    gk_error_release(error);
    return failed;
}
