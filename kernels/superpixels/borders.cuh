// The borders between regions: a hash table that sums the length of each pair's border.
#pragma once
#include "common/basics.cuh"

constexpr u64 FIRST_RANGE = 32, RANGE_GROWTH = 4;  // of the slots that a probe picks from

struct Border {
  i32 first, second;
  u32 length;
};

// All slots are zero between uses, whatever part of the storage the last use covered.
struct BorderTable {
  u64* pairs;
  u32* lengths;
  u32 slots;

  // A border is stored as far along the table as its lower region is among the `cells`, which are numbered
  // in the image's order. So threads that walk the table together work on one part of the image, which stays
  // in the cache. Each failed probe widens the range of the next, since parts differ in their borders.
  __device__ void add(const Border& border, i32 cells) const {
    const u32 low = min(border.first, border.second);
    const u64 pair = u64(low) << 32 | max(border.first, border.second);
    constexpr u64 GOLDEN_RATIO = 0x9e3779b97f4a7c15ull;
    const u64 mixed = pair * GOLDEN_RATIO;
    u32 random = (mixed ^ mixed >> 32) * GOLDEN_RATIO >> 32;
    const u32 home = min(u32(float(low) * (float(slots) / float(cells))), slots - 1);
    for (u64 range = FIRST_RANGE;; range *= RANGE_GROWTH) {
      range = min(range, u64(slots));
      const u32 offset = __umulhi(random, range);
      const u32 slot = offset < slots - home ? home + offset : offset - (slots - home);
      const u64 found = atomicCAS(pairs + slot, 0ull, pair);
      if (found == 0 || found == pair) {
        atomicAdd(lengths + slot, border.length);
        return;
      }
      random = random * 1664525u + 1013904223u;  // It has a full period, so it reaches every slot.
    }
  }

  __device__ bool holds(u32 slot) const { return pairs[slot] != 0; }
  __device__ Border at(u32 slot) const { return {i32(pairs[slot] >> 32), i32(pairs[slot]), lengths[slot]}; }

  __device__ void clear(u32 slot) const {
    pairs[slot] = 0;
    lengths[slot] = 0;
  }
};
