typedef unsigned short u16;
typedef unsigned int u32;
typedef int i32;
#ifdef _WIN32
typedef unsigned long long u64;
typedef long long i64;
#else
typedef unsigned long u64;
typedef long i64;
#endif
static_assert(sizeof(i64) == 8, "kernels need a 64-bit long");

struct Index3 {
  int x, y, z;
};
