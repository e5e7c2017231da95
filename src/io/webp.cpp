#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"

namespace isopleth {
namespace {

void check_webp(VP8StatusCode status) {
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) throw_truncated();
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != VP8_STATUS_OK) throw Error("the WebP data is corrupt");
}

int webp_orientation(const WebPData& data) {
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  WebPChunkIterator exif;
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return 1;
  const int orientation =
      exif_orientation({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

}  // namespace

StoredImage decode_webp(const InputFile& file, const ReadOptions&) {
  const std::string bytes = file.contents();
  constexpr std::size_t riff_header_size = 8;
  if (number_at(bytes, 4, 4) + riff_header_size > bytes.size()) throw_truncated();
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  WebPDecoderConfig config;
  WebPInitDecoderConfig(&config);
  check_webp(WebPGetFeatures(data.bytes, data.size, &config.input));
  if (config.input.has_animation != 0) {
    throw Error("it is an animated WebP; save the frame that you want as a picture");
  }

  StoredImage stored;
  constexpr int lossy_format = 1;
  stored.lossy = config.input.format == lossy_format;
  const bool alpha = config.input.has_alpha != 0;
  if (alpha) stored.meaning.alpha_channel = 3;
  stored.image =
      allocate_claimed(PixelType::uint8,
                       {.height = config.input.height, .width = config.input.width}, alpha ? 4 : 3);
  config.output.colorspace = alpha ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {stored.image.values<std::uint8_t>().data(),
                          config.input.width * stored.image.channels(),
                          stored.image.bytes().size()};
  check_webp(WebPDecode(data.bytes, data.size, &config));
  stored.orientation = webp_orientation(data);
  return stored;
}

}  // namespace isopleth
