#define EXCHANGE(a, b) do { __typeof__(a) was = (a); (a) = (b); (b) = was; } while (0)
