#include <fmt/core.h>
#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

using GifPalette = decltype(SampleMeaning::palette);

/// A rectangle that is drawn over the frames before it.
struct GifFrame {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool interlaced = false;
  GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
  GifPalette palette = {};
};

/// Goes through the frames. giflib's own DGifSlurp would allocate whatever a header claims.
class GifReader {
 public:
  explicit GifReader(std::string_view bytes) : rest_(bytes) {
    int error = 0;
    gif_.reset(DGifOpen(this, take, &error));
    if (!gif_) fail(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  const GifFileType& screen() const { return *gif_; }
  /// After each frame, call `read_row` for all its rows, or else `skip_rows`.
  std::optional<GifFrame> next_frame();
  void read_row(std::span<std::uint8_t> row) {
    check(DGifGetLine(gif_.get(), row.data(), static_cast<int>(row.size())));
  }
  void skip_rows() {
    GifByteType* block = nullptr;
    do check(DGifGetCodeNext(gif_.get(), &block));
    while (block != nullptr);
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int take(GifFileType* gif, GifByteType* to, int count) {
    GifReader& reader = *static_cast<GifReader*>(gif->UserData);
    const std::size_t size = reader.rest_.copy(reinterpret_cast<char*>(to), count);
    reader.rest_.remove_prefix(size);
    reader.cut_ = std::cmp_less(size, count);
    return static_cast<int>(size);
  }
  [[noreturn]] void fail(int error) const {
    if (cut_) throw_truncated();
    const char* cause = GifErrorString(error);
    throw Error(fmt::format("the GIF data is corrupt: {}", cause != nullptr ? cause : "unknown"));
  }
  void check(int status) const {
    if (status == GIF_ERROR) fail(gif_->Error);
  }
  void read_extension(GraphicsControlBlock& control);

  std::string_view rest_;
  bool cut_ = false;
  std::unique_ptr<GifFileType, Close> gif_;
};

void GifReader::read_extension(GraphicsControlBlock& control) {
  int code = 0;
  GifByteType* block = nullptr;
  check(DGifGetExtension(gif_.get(), &code, &block));
  if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
    DGifExtensionToGCB(block[0], block + 1, &control);
  while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
}

std::optional<GifFrame> GifReader::next_frame() {
  GifFrame frame;
  for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != IMAGE_DESC_RECORD_TYPE;) {
    check(DGifGetRecordType(gif_.get(), &record));
    if (record == TERMINATE_RECORD_TYPE) return std::nullopt;
    if (record == EXTENSION_RECORD_TYPE) read_extension(frame.control);
  }
  check(DGifGetImageHeader(gif_.get()));
  const GifImageDesc& place = gif_->Image;
  if (place.Width < 1 || place.Height < 1) throw Error("the file is corrupt: a frame is empty");
  frame = {place.Left, place.Top, place.Width, place.Height, place.Interlace, frame.control};
  // Indices past the end of a table are black in browsers; without a table they are grays.
  constexpr int most_colors = 256;
  const ColorMapObject* table = place.ColorMap != nullptr ? place.ColorMap : gif_->SColorMap;
  frame.palette.reserve(most_colors);
  for (int i = 0; i < most_colors; ++i) {
    const auto gray = static_cast<GifByteType>(table == nullptr ? i : 0);
    const GifColorType color = table != nullptr && i < table->ColorCount
                                   ? table->Colors[i]
                                   : GifColorType{gray, gray, gray};
    const std::uint16_t alpha = i == frame.control.TransparentColor ? 0 : UINT8_MAX;
    frame.palette.push_back({color.Red, color.Green, color.Blue, alpha});
  }
  return frame;
}

struct GifOutline {
  Shape shape;
  GifFrame first;
  /// An index means the same in every frame.
  bool one_palette = true;
};

GifOutline outline_gif(std::string_view bytes) {
  GifReader reader(bytes);
  GifOutline outline{{0, 1, reader.screen().SHeight, reader.screen().SWidth}};
  Shape& shape = outline.shape;
  while (std::optional<GifFrame> frame = reader.next_frame()) {
    reader.skip_rows();
    if (shape.frames++ == 0) outline.first = *frame;
    shape.height = std::max(shape.height, frame->top + frame->height);
    shape.width = std::max(shape.width, frame->left + frame->width);
    // Over an opaque frame, the transparent index only says that a pixel has not changed.
    const int clear = frame->control.TransparentColor;
    if (clear >= 0 && outline.first.control.TransparentColor < 0)
      frame->palette[clear][3] = UINT8_MAX;
    outline.one_palette = outline.one_palette && frame->palette == outline.first.palette;
  }
  if (shape.frames == 0) throw Error("it is a GIF without a picture");
  // LZW packs at most 2,731 pixels into a byte, but a frame stores only what has changed.
  constexpr double most_pixels_per_byte = 1 << 16;
  check_fits_file(
      static_cast<double>(shape.frames) * shape.height * shape.width / most_pixels_per_byte,
      bytes.size(), shape);
  return outline;
}

// `Pixel` is an index, or else the four bytes of a color.
template <class Pixel>
Pixel gif_pixel(const GifFrame& frame, std::uint8_t index) {
  if constexpr (sizeof(Pixel) == 1) {
    return index;
  } else {
    const auto byte = [&](int channel) {
      return static_cast<std::uint8_t>(frame.palette[index][channel]);
    };
    return std::bit_cast<Pixel>(std::array{byte(0), byte(1), byte(2), byte(3)});
  }
}

template <class Pixel>
void draw_gif_frame(GifReader& reader, const GifFrame& frame, Pixel* canvas, std::int64_t width) {
  // The first row and the step of each pass.
  using Pass = std::array<int, 2>;
  const auto passes = frame.interlaced ? std::vector<Pass>{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
                                       : std::vector<Pass>{{0, 1}};
  const int clear = frame.control.TransparentColor;
  std::vector<std::uint8_t> row(frame.width);
  for (const auto [first, step] : passes) {
    for (std::int64_t y = first; y < frame.height; y += step) {
      reader.read_row(row);
      Pixel* to = canvas + (frame.top + y) * width + frame.left;
      std::transform(row.begin(), row.end(), to, to, [&](std::uint8_t index, Pixel under) {
        return index == clear ? under : gif_pixel<Pixel>(frame, index);
      });
    }
  }
}

// Each plane is the screen as a viewer shows it after that frame.
template <class Pixel>
Image play_gif(std::string_view bytes, const GifOutline& outline) {
  Image image = allocate_claimed(PixelType::uint8, outline.shape, sizeof(Pixel));
  const std::int64_t width = outline.shape.width;
  const std::int64_t area = outline.shape.height * width;
  GifReader reader(bytes);
  const int clear = outline.first.control.TransparentColor;
  const Pixel background =
      gif_pixel<Pixel>(outline.first, clear >= 0 ? clear : reader.screen().SBackGroundColor);
  const Pixel* under = nullptr;
  std::optional<GifFrame> shown;
  // What a frame that asks to be undone was drawn on.
  std::vector<Pixel> kept;
  for (Pixel* canvas = image.values<Pixel>().data(); auto frame = reader.next_frame();
       canvas += area) {
    under != nullptr ? std::copy_n(under, area, canvas) : std::fill_n(canvas, area, background);
    if (shown && shown->control.DisposalMode == DISPOSE_BACKGROUND) {
      for (std::int64_t y = shown->top; y < shown->top + shown->height; ++y)
        std::fill_n(canvas + y * width + shown->left, shown->width, background);
    }
    const bool undone = frame->control.DisposalMode == DISPOSE_PREVIOUS;
    if (undone) kept.assign(canvas, canvas + area);
    under = undone ? kept.data() : canvas;
    draw_gif_frame(reader, *frame, canvas, width);
    shown.swap(frame);
  }
  return image;
}

}  // namespace

StoredImage decode_gif(const InputFile& file, const ReadOptions&) {
  const std::string bytes = file.contents();
  const GifOutline outline = outline_gif(bytes);
  if (!outline.one_palette) return {play_gif<std::uint32_t>(bytes, outline), {.alpha_channel = 3}};
  return {play_gif<std::uint8_t>(bytes, outline),
          {.model = SampleMeaning::Model::palette, .palette = outline.first.palette}};
}

}  // namespace isopleth
