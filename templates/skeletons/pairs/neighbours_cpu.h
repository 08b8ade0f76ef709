// The pairs within a cutoff. A task takes its slots in turn, with one partner in each SIMD lane. It
// reads partners from the Verlet list. If they did not fit there, or the caller keeps no list, it
// searches the cells instead.

FUNCTION kw_Range kw_own_slots(const Job& job) {
  return {job.block * kw::CPU_SLOTS, min((job.block + 1) * kw::CPU_SLOTS, job.layout->atoms)};
}

FUNCTION i32& kw_length_of(const Job& job, int slot) {
  return job.list[job.layout->parts.lengths + slot];
}

FUNCTION i32* kw_entries_of(const Job& job, int slot) {
  return job.list + job.layout->parts.entries + i64(slot) * job.layout->capacity;
}

FUNCTION void list_neighbours(const Job& job) {
  if (!is_building(job)) return;
  const kw_Range own = kw_own_slots(job);
  for (int slot = own.first; slot < own.end; ++slot) kw_length_of(job, slot) = 0;
  const auto append = [](const Job& job, int slot, const i32* others, int count, void*) {
    const int before = kw_length_of(job, slot);
    kw_length_of(job, slot) += count;
    if (before + count <= job.layout->capacity)
      __builtin_memcpy(kw_entries_of(job, slot) + before, others, count * sizeof(i32));
  };
  kw_ClusterSearch::run(job, ~u64(0) >> (64 - (own.end - own.first)), append, nullptr);
  int overflows = 0;
  for (int slot = own.first; slot < own.end; ++slot)
    overflows += kw_length_of(job, slot) > job.layout->capacity;
  if (overflows) atomic_add(&header_of(job)->overflows, overflows);
}

// A batch of one atom's partners. Each step is a loop over the batch: short loops let the processor
// overlap more iterations, and that with the author's code is a plain map, which compilers
// vectorise.
template <class P>
struct kw_Partners {
  enum { MOST = 128, REST = kw_Planes<P>::REST, QUADS = kw_Planes<P>::QUADS };
  typedef kw::Simd<acc> Wide;
  typedef typename Wide::Vector Vector;

  kw_StructOfArrays<Atom, MOST> atoms;  // with the separations in place of their coordinates
  alignas(64) acc squared[MOST + kw_lanes];
  kw_StructOfArrays<Sums, MOST> terms;

  // Spare lanes repeat the last partner, so that the author's code meets only real pairs.
  FUNCTION void load(const Job& job, Atom own, const i32* others, int count) {
    const Grid grid = grid_of(job);
    const acc* const planes = plane_at(job, 0)->of;
    const i64 slots = job.layout->atoms;
    acc sign[3], face[3];
    bool is_near_face[3];
    UNROLL for (int k = 0; k < 3; ++k) {
      sign[k] = copysign(acc(1), own.of[k]), face[k] = sign[k] * grid.half_box[k];
      is_near_face[k] = sign[k] * own.of[k] + grid.reach[k] >= grid.half_box[k];
    }
    i32 last[kw_lanes];
    for (int at = 0; at < count; at += kw_lanes) {
      const i32* from = others + at;
      if (count - at < kw_lanes) {
        for (int lane = 0; lane < kw_lanes; ++lane) last[lane] = from[min(lane, count - at - 1)];
        from = last;
      }
      Vector of[4 * QUADS + 4];
      gather(of, planes, slots, from);
      UNROLL for (int k = 0; k < 3; ++k) {  // as minimum_image
        const Vector direct = own.of[k] - of[k], across = (own.of[k] - face[k]) - (of[k] + face[k]);
        of[k] = direct;
        if (is_near_face[k]) of[k] = direct * sign[k] > grid.half_box[k] ? across : direct;
      }
      UNROLL for (int k = 0; k < P::NUMBERS; ++k)
        Wide::at(atoms.of[k] + at) = of[k];
      Wide::at(squared + at) = of[0] * of[0] + of[1] * of[1] + of[2] * of[2];
    }
  }

  FUNCTION void evaluate(const Job& job, Atom own, int count) {
    Sums none;  // the compiler drops an addition to -0, but not one to 0
    _Pragma("GCC unroll 32") for (int k = 0; k < MOST_SUMS; ++k) none.of[k] = -acc(0);
    const int lanes = (count + kw_lanes - 1) & -kw_lanes;
    _Pragma("GCC unroll 1") for (int j = 0; j < lanes; ++j) {
      const Atom partner = atoms.get(j);
      const Separation d = {{partner.of[0], partner.of[1], partner.of[2]}, squared[j]};
      terms.set(j, add_to_first<P, false>(job, none, own, partner, d));
    }
  }

  FUNCTION void add_to(Vector* sums, int count, acc cutoff_squared) {
    Wide::at(squared + count) = Vector{} + acc(infinity());
    for (int at = 0; at < count; at += kw_lanes) {
      auto counts = Wide::at(squared + at) <= cutoff_squared;
      UNROLL for (int k = 0; k < P::SUMS; ++k)
        sums[k] += Vector(counts & decltype(counts)(Wide::at(terms.of[k] + at)));
    }
  }

  // As load_atom, for a vector of slots. The last plane has room for whole Quads.
  static FUNCTION void gather(Vector* of, const acc* planes, i64 slots, const i32* from) {
    typedef kw::Records<acc, kw_lanes> Lanes;
    UNROLL for (int plane = 0; plane < QUADS; ++plane) {
      const acc* const quads = planes + 4 * plane * slots;
      Lanes::template gather<4>(of + 4 * plane,
                                [&](int lane) { return quads + 4 * i64(from[lane]); });
    }
    const acc* const rests = planes + 4 * QUADS * slots;
    Lanes::template gather<REST>(of + 4 * QUADS,
                                 [&](int lane) { return rests + REST * i64(from[lane]); });
  }
};

// A kw_Meet, whose context is the sums of the task's slots.
template <class P>
__attribute__((noinline)) void kw_add_partners(const Job& job, int slot, const i32* others,
                                               int count, void* context) {
  typedef kw_Partners<P> Partners;
  const Atom own = load_atom<P>(job, slot);
  typename Partners::Vector sums[P::SUMS] = {};
  for (int first = 0; first < count; first += Partners::MOST) {
    const int size = min(count - first, int(Partners::MOST));
    Partners partners;
    partners.load(job, own, others + first, size);
    partners.evaluate(job, own, size);
    partners.add_to(sums, size, job.layout->grid.cutoff_squared);
  }
  Sums& total = static_cast<Sums*>(context)[slot % kw::CPU_SLOTS];
  UNROLL for (int k = 0; k < P::SUMS; ++k)
    total.of[k] += Partners::Wide::total(sums[k]);
}

template <class P>
FUNCTION void sum_neighbours(const Job& job) {
  const bool is_bad = header_of(job)->bad;
  if (job.block == 0 && !is_bad) header_of(job)->stale = 0;
  const kw_Range own = kw_own_slots(job);
  Sums sums[kw::CPU_SLOTS] = {};
  u64 unlisted = 0;
  for (int slot = own.first; slot < own.end && !is_bad; ++slot) {
    if (!job.layout->is_kept || kw_length_of(job, slot) > job.layout->capacity)
      unlisted |= u64(1) << (slot - own.first);
    else if (const int length = kw_length_of(job, slot))
      kw_add_partners<P>(job, slot, kw_entries_of(job, slot), length, sums);
  }
  if (unlisted) kw_ClusterSearch::run(job, unlisted, kw_add_partners<P>, sums);
  for (int slot = own.first; slot < own.end; ++slot) {
    const int i = is_bad ? slot : int(sites_of(job)[slot].atom);
    if (!P::finish(job, i, spoiled_if(is_bad, sums[slot - own.first])) && !is_bad)
      *kw_retry_at(job, atomic_add(&header_of(job)->retries, 1)) = slot;
  }
}
