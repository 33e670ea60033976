// Selecting by radix finds the code at a rank digit by digit, from the highest. The candidates for
// a rank are the elements whose codes begin with the digits so far.
#include "order.cuh"

// For each rank of each row. It starts as zeros.
struct Candidates {
    u64 prefix;  // the bits so far
    u64 before;  // how many elements come before all the candidates
    u64 count;
};

// Ranks with the same candidates share the counts of the first of them.
template <typename Order, int Ranks, int DigitBits>
class Sieve {
public:
    using Code = typename Order::Code;

    // The highest `known` bits have been found.
    GK_INLINE Sieve(const u64* found, i64 row, int known)
        : shift(Order::width - lesser(known + DigitBits, Order::width)),
          mask_(Order::all - (Order::all >> known)),
          found_(reinterpret_cast<const Candidates*>(found) + row * Ranks) {
#pragma unroll
        for (int i = 0; i < Ranks; ++i) prefixes_[i] = Code(found_[i].prefix);
    }

    int shift;  // of the next digit

    GK_INLINE Candidates candidates(int rank) const { return found_[rank]; }

    // Where the counts of the candidates like this one begin, or less than 0 if it is none.
    GK_INLINE int counts_for(Code code) const {
        int first = -(1 << DigitBits);
#pragma unroll
        for (int i = Ranks - 1; i >= 0; --i)
            first = (code & mask_) == prefixes_[i] ? i << DigitBits : first;
        return first;
    }

    GK_INLINE int count_for(Code code) const {
        return counts_for(code) + int(Order::template digit<DigitBits>(code, shift));
    }

    // How many elements are candidates for some rank. Before the first digit, it is 0.
    GK_INLINE u64 count() const {
        u64 sum = 0;
#pragma unroll
        for (int i = 0; i < Ranks; ++i)
            sum += counts_for(prefixes_[i]) == i << DigitBits ? found_[i].count : 0;
        return sum;
    }

    // Notes the next digit of one rank, or gives the element once that is the last.
    template <typename Next, typename Keys>
    GK_INLINE void narrow(i64 job, int digit, u64 before, u64 count, Next next, Keys keys) const {
        const u64 prefix = found_[job % Ranks].prefix | u64(digit) << shift;
        if constexpr (is_given<Next>)
            reinterpret_cast<Candidates*>(next)[job] = {prefix, before, count};
        if constexpr (is_given<Keys>) keys[job] = Order::decode(Code(prefix));
    }

private:
    Code mask_;
    const Candidates* found_;
    Code prefixes_[Ranks];
};
