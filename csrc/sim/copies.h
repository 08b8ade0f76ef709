// Copies to shared memory that finish later, as PTX's cp.async. Each is as late as it may be: its
// place holds NaN from when it starts until its thread waits for it.
#pragma once

extern "C" {

// Copies 4, 8 or 16 bytes, or writes that many zeros if `from` is null.
void kw_sim_copy_async(void* to, const void* from, unsigned bytes);
// Makes a group of this thread's copies since the last group.
void kw_sim_commit_copies();
// Finishes all of this thread's groups but the newest `pending`.
void kw_sim_await_copies(unsigned pending);
// Forgets what the last block did not wait for.
void kw_sim_drop_copies(int threads);
}
