typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef int i32;
typedef long i64;
static_assert(sizeof(i64) == 8, "kernels need a 64-bit long");

struct Index3 {
  int x, y, z;
};
