// Each block adds up a range of the energies. The plan repeats this until one block gives the
// result.
FUNCTION void sum_energies(LOCAL const Job& job, SHARED acc* scratch) {
  PARAMETER Layout& layout = *job.layout;
  const kw_Range range = kw_block_range(job, layout.terms);
  acc sum = 0;
  for (int i = range.first + job.thread_index; i < range.end; i += LINE_THREADS)
    sum += job.work[layout.terms_at + i];
  scan_block(sum, job.thread_index, scratch);
  if (job.thread_index != 0) return;
  const acc total = scratch[LINE_THREADS - 1];
  if (!isfinite(total)) kw_report_total(job);
  if (layout.blocks > 1)
    job.work[layout.totals_at + job.block] = total;
  else
    *energy_at(job) = layout.with_energy ? total : acc(not_a_number());
}
