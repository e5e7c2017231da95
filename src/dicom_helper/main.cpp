// Decodes compressed DICOM frames for the library. It is a program of its own because GDCM takes
// long to load and may abort on a damaged file.

#include <gdcmImage.h>
#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGCodec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmSequenceOfFragments.h>

#include <cstdio>
#include <memory>
#include <sstream>
#include <string>

#include "io/dicom/frame_format.hpp"
#include "system/process.hpp"

namespace isopleth {
namespace {

gdcm::TransferSyntax syntax_of(const DicomFrameFormat& format) {
  using Syntax = gdcm::TransferSyntax;
  switch (format.codec) {
    case DicomCodec::jpeg:
      return format.bits_allocated == 8 ? Syntax::JPEGBaselineProcess1
                                        : Syntax::JPEGExtendedProcess2_4;
    case DicomCodec::jpeg_lossless:
      return Syntax::JPEGLosslessProcess14;
    case DicomCodec::jpeg_ls:
      return Syntax::JPEGLSNearLossless;
    default:
      return Syntax::JPEG2000;
  }
}

std::unique_ptr<gdcm::ImageCodec> codec_with_header(DicomCodec codec) {
  if (codec == DicomCodec::jpeg2000) return std::make_unique<gdcm::JPEG2000Codec>();
  if (codec == DicomCodec::jpeg_ls) return std::make_unique<gdcm::JPEGLSCodec>();
  return std::make_unique<gdcm::JPEGCodec>();
}

DicomAnswer decode_frame(const DicomFrameFormat& format, std::string& bytes) {
  gdcm::PixelFormat pixel(format.samples, format.bits_allocated, format.bits_stored,
                          format.bits_stored - 1, format.is_signed);
  // GDCM trusts the size that it is given, and writes past its buffers if that is wrong.
  const std::unique_ptr<gdcm::ImageCodec> codec = codec_with_header(format.codec);
  std::istringstream stream(bytes);
  gdcm::TransferSyntax found;
  codec->SetPixelFormat(pixel);
  if (!codec->GetHeaderInfo(stream, found)) return DicomAnswer::corrupt;
  const gdcm::PixelFormat& own = codec->GetPixelFormat();
  if (static_cast<int>(codec->GetDimensions()[0]) != format.columns ||
      static_cast<int>(codec->GetDimensions()[1]) != format.rows ||
      own.GetSamplesPerPixel() != format.samples ||
      (own.GetBitsAllocated() + 7) / 8 * 8 > format.bits_allocated) {
    return DicomAnswer::other_size;
  }
  if (own.GetBitsAllocated() == 8 && format.bits_allocated == 16) {
    pixel = gdcm::PixelFormat(format.samples, 8, 8, 7, format.is_signed);
  }
  using Photometric = gdcm::PhotometricInterpretation;
  gdcm::Image image;
  image.SetNumberOfDimensions(2);
  image.SetDimension(0, format.columns);
  image.SetDimension(1, format.rows);
  image.SetPixelFormat(pixel);
  image.SetPhotometricInterpretation(format.samples == 1  ? Photometric::MONOCHROME2
                                     : format.is_ybr != 0 ? Photometric::YBR_FULL
                                                          : Photometric::RGB);
  image.SetTransferSyntax(syntax_of(format));
  gdcm::Fragment fragment;
  fragment.SetByteValue(bytes.data(), bytes.size());
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> fragments = gdcm::SequenceOfFragments::New();
  fragments->AddFragment(fragment);
  gdcm::DataElement element(gdcm::Tag(0x7FE0, 0x0010));
  element.SetValue(*fragments);
  image.SetDataElement(element);

  bytes.resize(format.frame_size());
  if (!image.GetBuffer(bytes.data())) return DicomAnswer::corrupt;
  if (pixel.GetBitsAllocated() < format.bits_allocated) {
    auto* words = reinterpret_cast<std::uint16_t*>(bytes.data());
    for (std::size_t i = bytes.size() / 2; i-- > 0;) words[i] = static_cast<std::uint8_t>(bytes[i]);
  }
  return DicomAnswer::decoded;
}

}  // namespace
}  // namespace isopleth

int main(int count, char**) {
  using namespace isopleth;
  std::FILE* answers = count > 1 ? nullptr : answers_to_parent();
  if (answers == nullptr) {
    std::fputs("isopleth starts this program to decode compressed DICOM frames.\n", stderr);
    return 2;
  }
  std::string bytes;
  for (DicomRequest request; std::fread(&request, sizeof request, 1, stdin) == 1;) {
    bytes.resize(request.size);
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) return 1;
    const DicomAnswer answer = decode_frame(request.format, bytes);
    std::fputc(static_cast<char>(answer), answers);
    if (answer == DicomAnswer::decoded) std::fwrite(bytes.data(), 1, bytes.size(), answers);
    std::fflush(answers);
  }
}
