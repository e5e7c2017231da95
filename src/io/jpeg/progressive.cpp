// Every decoder reads all the markers, but each scan's data is decoded by one of them only, into
// coefficients that they share. Then each turns a band of the coefficients into pixels.

#include "io/jpeg/progressive.hpp"

#include <jerror.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "image/driver.hpp"
#include "image/tile.hpp"

namespace isopleth {
namespace {

// Stands in for the arrays of libjpeg's memory manager, and has huge pages.
class JpegCoefficients {
 public:
  JpegCoefficients(const jpeg_decompress_struct& jpeg, int workers) {
    const auto padded = [](std::size_t blocks, int unit) { return divide_up(blocks, unit) * unit; };
    for (const jpeg_component_info& component : std::span(jpeg.comp_info, jpeg.num_components)) {
      Plane& plane = planes_.emplace_back();
      plane.width = padded(component.width_in_blocks, component.h_samp_factor);
      plane.rows.resize(padded(component.height_in_blocks, component.v_samp_factor));
      const std::size_t row_size = plane.width * sizeof(JBLOCK);
      plane.memory = allocate_buffer(row_size * plane.rows.size());
      run_tasks(workers, workers, [&](std::int64_t part, int) {
        const std::size_t count = plane.rows.size();
        for (std::size_t y = count * part / workers; y < count * (part + 1) / workers; ++y) {
          plane.rows[y] =
              static_cast<JBLOCKROW>(std::memset(plane.memory.get() + y * row_size, 0, row_size));
        }
      });
    }
  }

  void start(JpegDecoder& decoder) {
    unclaimed = planes_;
    decoder.jpeg.mem->request_virt_barray = request;
    decoder.jpeg.mem->access_virt_barray = [](j_common_ptr, jvirt_barray_ptr array, JDIMENSION row,
                                              JDIMENSION, boolean) {
      return reinterpret_cast<JBLOCKARRAY>(array) + row;
    };
    decoder.jpeg.buffered_image = TRUE;
    decoder.call([&] { jpeg_start_decompress(&decoder.jpeg); });
  }

 private:
  struct Plane {
    std::size_t width = 0;
    std::vector<JBLOCKROW> rows;
    std::shared_ptr<std::byte> memory;
  };

  // A starting decoder asks for one array for each component, in order.
  static jvirt_barray_ptr request(j_common_ptr common, int, boolean, JDIMENSION width,
                                  JDIMENSION height, JDIMENSION) {
    if (unclaimed.empty() || width > unclaimed[0].width || height > unclaimed[0].rows.size()) {
      ERREXIT(common, JERR_BAD_VIRTUAL_ACCESS);
    }
    JBLOCKARRAY rows = unclaimed[0].rows.data();
    unclaimed = unclaimed.subspan(1);
    return reinterpret_cast<jvirt_barray_ptr>(rows);
  }

  static inline thread_local std::span<Plane> unclaimed;
  std::vector<Plane> planes_;
};

// A scan goes to the first decoder that reaches it. It follows, a row of blocks behind, the earlier
// scans that write the same coefficients; those are all under way, so nobody waits for ever.
class JpegScans {
 public:
  void read_all(JpegDecoder& decoder) {
    int status = JPEG_REACHED_SOS;
    for (std::size_t index = 0; status == JPEG_REACHED_SOS; ++index) {
      decoder.call([&] { decoder.limit_scans(); });
      std::vector<const Scan*> earlier;
      Scan* scan = claim(index, decoder.jpeg, earlier);
      const bool saw_stray_bytes = decoder.saw_stray_bytes;
      scan != nullptr ? decode(decoder, *scan, earlier) : pass_over(decoder);
      decoder.call([&] { status = jpeg_consume_input(&decoder.jpeg); });
      if (scan == nullptr) decoder.saw_stray_bytes = saw_stray_bytes;
    }
  }

 private:
  struct Scan {
    /// Two bits for each component: its DC and its AC coefficients.
    unsigned writes = 0;
    std::atomic<unsigned> rows_done = 0;

    void reach(unsigned rows) {
      rows_done = rows;
      rows_done.notify_all();
    }
    void wait_for(unsigned row) const {
      for (unsigned done = 0; (done = rows_done) <= row;) rows_done.wait(done);
    }
  };

  Scan* claim(std::size_t index, const jpeg_decompress_struct& jpeg,
              std::vector<const Scan*>& earlier) {
    const std::lock_guard lock(mutex_);
    if (index < scans_.size()) return nullptr;
    unsigned writes = 0;
    for (const jpeg_component_info* component : std::span(jpeg.cur_comp_info, jpeg.comps_in_scan)) {
      writes |= (jpeg.Ss == 0 ? 1U : 2U) << 2 * component->component_index;
    }
    for (const Scan& scan : scans_) {
      if ((scan.writes & writes) != 0) earlier.push_back(&scan);
    }
    scans_.emplace_back().writes = writes;
    return &scans_.back();
  }

  static void decode(JpegDecoder& decoder, Scan& scan, const std::vector<const Scan*>& earlier) {
    const unsigned rows = decoder.jpeg.total_iMCU_rows;
    try {
      for (unsigned row = 0; row < rows; ++row) {
        for (const Scan* other : earlier) other->wait_for(row);
        decoder.call([&] { jpeg_consume_input(&decoder.jpeg); });
        scan.reach(row + 1);
      }
    } catch (...) {
      // Sets the followers free, once nothing else writes where they will.
      for (const Scan* other : earlier) other->wait_for(rows - 1);
      scan.reach(rows);
      throw;
    }
  }

  // With rows of no blocks libjpeg decodes nothing, and skips the scan's data as stray bytes.
  static void pass_over(JpegDecoder& decoder) {
    decoder.jpeg.MCUs_per_row = 0;
    decoder.call([&] {
      while (jpeg_consume_input(&decoder.jpeg) == JPEG_ROW_COMPLETED) continue;
    });
  }

  std::mutex mutex_;
  std::deque<Scan> scans_;
};

}  // namespace

void decode_progressive_jpeg(std::span<JpegDecoder> decoders, Image& image) {
  const int workers = static_cast<int>(decoders.size());
  JpegCoefficients coefficients(decoders[0].jpeg, workers);
  for (JpegDecoder& decoder : decoders) coefficients.start(decoder);
  JpegScans scans;
  run_tasks(workers, workers, [&](std::int64_t task, int) { scans.read_all(decoders[task]); });

  const std::int64_t height = image.shape().height;
  const auto band_start = [&](std::int64_t band) {
    return band == workers ? height : height * band / workers / jpeg_band_rows * jpeg_band_rows;
  };
  run_tasks(workers, workers, [&](std::int64_t band, int) {
    JpegDecoder& decoder = decoders[band];
    decoder.call([&] { jpeg_start_output(&decoder.jpeg, decoder.jpeg.input_scan_number); });
    if (band_start(band) > 0) decoder.skip_to(band_start(band));
    decoder.decode_to(band_start(band + 1), image);
  });
}

}  // namespace isopleth
