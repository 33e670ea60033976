// The kernel calls float functions on f64, which math.cuh must keep to their last digits.
#define GK_F64_MATH
