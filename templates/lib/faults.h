// csrc/core/faults.h describes a record. The first fault stays, as later ones may only follow from
// it. Of faults that race, any one is kept, since a bus to the host may have no atomics.
template <class A>
FUNCTION A kw_report_fault(GLOBAL u64* record, u32 code, i64 number = 0) {
  const i64 most = 0x7fffffff;
  if (*record == 0) *record = u64(code) << 32 | u32(max(min(number, most), -most - 1));
  return not_a_number();
}
