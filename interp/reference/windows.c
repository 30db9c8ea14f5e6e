#include "interp/reference/windows.h"

/* The window's taps that meet elements, along one dimension. */
typedef struct tap_range {
  int64_t count, first_tap, tap_step, first_element, element_step;
} tap_range;

/* Tap t lies at origin + t * window_dilation, and element e at e * base_dilation. */
static tap_range taps_along(run_context *run, const window_dimension *along, int64_t position,
                            int64_t base_size, int64_t window_size) {
  int64_t tap_gap = along->window_dilation, element_gap = along->base_dilation;
  int64_t origin = position * along->stride - along->padding_low;
  int64_t reach = (base_size - 1) * element_gap - origin;
  if (base_size == 0 || reach < 0) return (tap_range){0};
  int64_t first = origin < 0 ? (-origin - 1) / tap_gap + 1 : 0;
  int64_t last = lesser(window_size - 1, reach / tap_gap);
  int64_t divisor = common_divisor(tap_gap, element_gap), tap_step = element_gap / divisor;
  if (origin % divisor != 0) return (tap_range){0};
  for (; first <= last && (origin + first * tap_gap) % element_gap != 0; first++) run_spend(run, 1);
  if (first > last) return (tap_range){0};

  tap_range taps = {.count = (last - first) / tap_step + 1,
                    .first_tap = along->reversal ? window_size - 1 - first : first,
                    .first_element = (origin + first * tap_gap) / element_gap};
  if (taps.count > 1) {
    taps.tap_step = along->reversal ? -tap_step : tap_step;
    taps.element_step = tap_gap / divisor;
  }
  return taps;
}

void window_overlap_at(run_context *run, const sliding_window *sliding, const int64_t *position,
                       window_overlap *overlap) {
  run_spend(run, 1);
  overlap->box.rank = (int)sliding->attributes.count;
  overlap->in_base.start = overlap->in_window.start = 0;
  for (int d = 0; d < overlap->box.rank; d++) {
    const window_dimension *along = &sliding->attributes.at[d];
    int64_t window_size = sliding->window_sizes ? sliding->window_sizes[d] : along->size;
    int64_t window_stride = sliding->window_strides ? sliding->window_strides[d] : 0;
    tap_range taps = taps_along(run, along, position[d], sliding->base_sizes[d], window_size);
    overlap->box.dims[d] = taps.count;
    overlap->in_base.start += taps.first_element * sliding->base_strides[d];
    overlap->in_base.strides[d] = taps.element_step * sliding->base_strides[d];
    overlap->in_window.start += taps.first_tap * window_stride;
    overlap->in_window.strides[d] = taps.tap_step * window_stride;
  }
}
