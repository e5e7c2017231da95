"""Single DICOM files: encodings, values and damage."""

import shutil
import subprocess

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import pixels, uid

import isopleth
from support.dicom import AXIAL, compressed, dataset, for_decoder, item, save
from support.programs import posix_only

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

RANDOM = np.random.default_rng(0)
GRAY = RANDOM.integers(0, 4096, (3, 34, 40)).astype("u2")
COLOR = RANDOM.integers(0, 256, (2, 34, 40, 3)).astype("u1")
ENCODERS = {
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k"),
    uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(
        frame, lossless=True, bitspersample=8 * frame.itemsize
    ),
}


def read_back(tmp_path, data, **options):
    return isopleth.read(save(tmp_path / "a.dcm", data), **options)


@pytest.mark.parametrize("values", [GRAY, GRAY.astype("i2") - 2000, COLOR], ids=["u", "i", "rgb"])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
    ],
)
def test_syntaxes_of_pydicom(tmp_path, values, syntax):
    data = dataset(values, "RGB" if values is COLOR else "MONOCHROME2")
    data.ReferencedImageSequence = item(ReferencedSeriesSequence=item(Rows=1))
    data["ReferencedImageSequence"].is_undefined_length = True
    data.ReferencedImageSequence[0].is_undefined_length_sequence_item = True
    if syntax == uid.RLELossless:
        data.compress(syntax)
    if syntax == uid.ExplicitVRBigEndian:
        data.PixelData = values.byteswap().tobytes()
    data.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(read_back(tmp_path, data).array, values, strict=True)


@pytest.mark.parametrize("values", [GRAY, COLOR], ids=["gray", "rgb"])
@pytest.mark.parametrize("syntax", ENCODERS)
def test_compressed_frames_in_fragments(tmp_path, values, syntax):
    data = dataset(values, "RGB" if values is COLOR else "MONOCHROME2")
    compressed(data, syntax, [bytes(ENCODERS[syntax](frame)) for frame in values], fragments=2)
    np.testing.assert_array_equal(read_back(tmp_path, data).array, values, strict=True)
    np.testing.assert_array_equal(read_back(tmp_path, data, page=1), values[1])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_rle_colors_with_runs(tmp_path, dtype):
    values = RANDOM.integers(0, np.iinfo(dtype).max, (2, 5, 300, 3)).astype(dtype)
    values[:, 1:3, 10:] = values[0, 0, 0]
    data = dataset(values, "RGB")
    data.compress(uid.RLELossless, encoding_plugin="pydicom")
    np.testing.assert_array_equal(read_back(tmp_path, data).array, values, strict=True)


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_odd_frames_of_bytes_in_big_endian_words(tmp_path, frames):
    values = COLOR[0, :frames, :9, 0].reshape(frames, 3, 3).squeeze()
    data = dataset(values)
    data.add_new("PixelData", "OW", np.frombuffer(data.PixelData, "u2").byteswap().tobytes())
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    np.testing.assert_array_equal(read_back(tmp_path, data), values)


def test_file_without_preamble_or_extension(tmp_path):
    data = dataset(GRAY[0])
    del data.file_meta
    data.save_as(tmp_path / "IM1", implicit_vr=True, little_endian=True)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "IM1"), GRAY[0])


def test_planar_ybr_and_palette(tmp_path):
    planar = dataset(COLOR, "YBR_FULL", PlanarConfiguration=1)
    planar.PixelData = np.moveaxis(COLOR, -1, 1).tobytes()
    assert np.abs(read_back(tmp_path, planar).array - planar.pixel_array.astype(int)).max() <= 1

    indexed = dataset(COLOR[0, ..., 0], "PALETTE COLOR")
    for name in "Red", "Green", "Blue":
        indexed.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [100, 20, 16])
        table = RANDOM.integers(0, 65536, 100).astype("u2").tobytes()
        indexed.add_new(f"{name}PaletteColorLookupTableData", "OW", table)
    expected = pixels.apply_color_lut(indexed.pixel_array, indexed)
    np.testing.assert_array_equal(read_back(tmp_path, indexed), expected)
    np.testing.assert_array_equal(read_back(tmp_path, indexed, labels=True), COLOR[0, ..., 0])


def test_unused_bits_modality_table_and_padding_range(tmp_path):
    signed = GRAY[0].astype("i2") - 2048
    data = dataset(signed, bits=12)
    data.PixelData = (signed & 0x0FFF | 0x5000).tobytes()
    data.add_new("PixelPaddingValue", "SS", -2048)
    data.add_new("PixelPaddingRangeLimit", "SS", -1000)
    image = read_back(tmp_path, data)
    np.testing.assert_array_equal(image, signed)
    np.testing.assert_array_equal(image.mask, signed > -1000)

    table = RANDOM.integers(0, 65536, 3000).astype("u2")
    data = dataset(GRAY[0], ModalityLUTSequence=item())
    data.ModalityLUTSequence[0].add_new("LUTDescriptor", "US", [3000, 500, 16])
    data.ModalityLUTSequence[0].add_new("LUTData", "OW", table.tobytes())
    expected = table[np.clip(GRAY[0].astype(int) - 500, 0, 2999)]
    np.testing.assert_array_equal(read_back(tmp_path, data), expected)


@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -100}])
def test_monochrome1_equals_its_twin(tmp_path, rescale):
    twin = read_back(tmp_path, dataset(GRAY[0], bits=12, **rescale))
    image = read_back(tmp_path, dataset(4095 - GRAY[0], "MONOCHROME1", 12, **rescale))
    np.testing.assert_array_equal(image, twin)
    assert "inverted" in image.notices[0]


def test_enhanced_frames_are_sorted_and_rescaled_one_by_one(tmp_path):
    data = dataset(GRAY)
    data.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=AXIAL),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.75]),
    )
    data.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[1, 2, level]),
            PixelValueTransformationSequence=item(RescaleSlope=0.5, RescaleIntercept=level),
        )[0]
        for level in (14, 10, 12)
    ]
    image = read_back(tmp_path, data)
    np.testing.assert_array_equal(image, GRAY[[1, 2, 0]] / 2 + np.reshape([10, 12, 14], (3, 1, 1)))
    expected = [[-0.75, 0, 0, -1], [0, -0.5, 0, -2], [0, 0, 2, 10], [0, 0, 0, 1]]
    np.testing.assert_allclose(image.affine, expected)


@pytest.mark.parametrize("step", [4, -4])
@pytest.mark.parametrize("phases", [1, 2])
def test_spect_slices_lie_where_the_detector_says(tmp_path, step, phases):
    frames = np.concatenate([GRAY + phase for phase in range(phases)])
    data = dataset(frames, Modality="NM", PixelSpacing=[2, 3], SpacingBetweenSlices=step)
    data.ImageType = ["ORIGINAL", "PRIMARY", "RECON GATED TOMO", "EMISSION"]
    data.SliceVector = [1, 2, 3] * phases
    data.TimeSlotVector = np.repeat(range(1, phases + 1), 3).tolist()
    data.DetectorInformationSequence = item(
        ImagePositionPatient=[10, 20, 300], ImageOrientationPatient=AXIAL
    )
    image = read_back(tmp_path, data)
    rising = frames.reshape(phases, *GRAY.shape)[:, :: np.sign(step)]
    np.testing.assert_array_equal(image, rising.squeeze())
    lowest = min(300, 300 + 2 * step)
    np.testing.assert_allclose(
        image.affine[:3], [[-3, 0, 0, -10], [0, -2, 0, -20], [0, 0, 4, lowest]]
    )


def test_a_dynamic_scintigram_is_no_volume(tmp_path):
    assert read_back(tmp_path, dataset(GRAY, TimeSliceVector=[1, 2, 3])).axes == "tyx"


@pytest.mark.parametrize(
    ("elements", "step"),
    [
        ({}, 0.3),
        ({"EstimatedRadiographicMagnificationFactor": 1.5}, 0.2),
        ({"EstimatedRadiographicMagnificationFactor": 1.5, "PixelSpacing": [0.3, 0.3]}, 0.2),
        ({"EstimatedRadiographicMagnificationFactor": 1.5, "PixelSpacing": [0.25, 0.25]}, 0.25),
        ({"DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 1000}, 0.25),
    ],
)
def test_radiographs_are_measured_in_the_patient(tmp_path, elements, step):
    image = read_back(tmp_path, dataset(GRAY[0], ImagerPixelSpacing=[0.3, 0.3], **elements))
    assert image.spacing == pytest.approx((step, step))
    assert any("on the detector" in notice for notice in image.notices) == (not elements)


def test_ultrasound_regions_give_the_spacing_if_they_agree(tmp_path):
    def region(x, y, kind=1):
        units = {"PhysicalUnitsXDirection": 3 if kind == 1 else 4, "PhysicalUnitsYDirection": 3}
        return item(RegionSpatialFormat=kind, PhysicalDeltaX=x, PhysicalDeltaY=y, **units)

    def read(regions):
        return read_back(tmp_path, dataset(GRAY[0], SequenceOfUltrasoundRegions=regions))

    image = read(region(0.004, 0.5, kind=2) + region(0.02, 0.03) + region(0.02, 0.03))
    assert (image.spacing, image.unit) == (pytest.approx((0.3, 0.2)), "mm")
    assert read(region(0.02, 0.03) + region(0.01, 0.01)).spacing is None
    reduced = region(0.02, 0.03)
    reduced[0].RegionLocationMaxX1, reduced[0].RegionLocationMaxY1 = 79, 67
    assert read(reduced).spacing is None


def test_burned_in_text_gets_a_notice(tmp_path):
    (notice,) = read_back(tmp_path, dataset(GRAY[0], BurnedInAnnotation="YES")).notices
    assert "identifies the patient" in notice
    assert not read_back(tmp_path, dataset(GRAY[0], BurnedInAnnotation="NO")).notices


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, syntax):
    data = dataset(GRAY[0, :4, :6].copy())
    if syntax.is_compressed:
        data.compress(syntax)
    whole = save(tmp_path / "a.dcm", data).read_bytes()
    for length in range(len(whole)):
        (tmp_path / "cut.dcm").write_bytes(whole[:length])
        with pytest.raises(OSError, match=r"cut\.dcm: .*(truncated|empty|no DICOM image|known)"):
            isopleth.read(tmp_path / "cut.dcm")


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_cut_or_oversized_compressed_frame_is_refused(tmp_path, syntax):
    frame = bytes(ENCODERS[syntax](GRAY[0]))
    with pytest.raises(OSError, match=r"a\.dcm: .*(truncated|corrupt)"):
        read_back(tmp_path, compressed(dataset(GRAY[0]), syntax, [frame[: len(frame) // 2]]))
    with pytest.raises(OSError, match="not of the size"):
        read_back(tmp_path, compressed(dataset(GRAY[0], Rows=9000, Columns=9000), syntax, [frame]))


def test_a_huge_claim_is_refused(tmp_path):
    with pytest.raises(OSError, match=r"65535 x 65535 x 2000000 pixels need"):
        read_back(tmp_path, dataset(GRAY[0], Rows=65535, Columns=65535, NumberOfFrames=2_000_000))


@posix_only
def test_a_missing_or_crashing_decoder_is_an_error_of_the_file(cli, tmp_path):
    save(tmp_path / "plain.dcm", dataset(GRAY[0]))
    save(tmp_path / "packed.dcm", for_decoder(GRAY[0]))
    program = shutil.copy(cli.program, tmp_path)

    def run():
        words = [program, "info", "packed.dcm", "plain.dcm"]
        done = subprocess.run(
            words, cwd=tmp_path, env={"PATH": "/"}, capture_output=True, text=True
        )
        assert done.returncode == 1
        assert "plain.dcm: dicom" in done.stdout
        return done.stderr

    assert "packed.dcm: its frames are compressed, and isopleth-dicom" in run()
    (tmp_path / "isopleth-dicom").write_text("#!/bin/sh\nkill -TERM $$\n")
    (tmp_path / "isopleth-dicom").chmod(0o755)
    assert "packed.dcm: the file may be corrupt: isopleth-dicom crashed" in run()


def by_peers(data):
    syntax = data.file_meta.TransferSyntaxUID
    count = int(data.get("NumberOfFrames", 1))
    if not syntax.is_compressed or syntax == uid.RLELossless:
        return data.pixel_array
    decode = imagecodecs.jpeg8_decode
    if syntax in uid.JPEG2000TransferSyntaxes:
        decode = imagecodecs.jpeg2k_decode
    if syntax in uid.JPEGLSTransferSyntaxes:
        decode = imagecodecs.jpegls_decode
    frames = pydicom.encaps.generate_frames(data.PixelData, number_of_frames=count)
    values = np.squeeze([decode(frame) for frame in frames])
    return values.astype("i2") if data.PixelRepresentation else values


def test_real_files(data):
    paths = sorted((data / "formats/dicom").glob("*.dcm"))
    assert paths
    for path in paths:
        stored = pydicom.dcmread(path)
        expected = by_peers(stored)
        image = isopleth.read(path)
        counted = expected != stored.get("PixelPaddingValue", np.nan)
        assert counted.all() if image.mask is None else (image.mask == counted).all(), path
        if stored.PhotometricInterpretation == "PALETTE COLOR":
            expected = pixels.apply_color_lut(expected, stored)
        if stored.PhotometricInterpretation == "MONOCHROME1":
            expected = 2**stored.BitsStored - 1 - expected.astype(int)
        expected = pixels.apply_modality_lut(expected, stored).astype(float)
        # The JPEG standard leaves the rounding of its transform and chroma to the decoder.
        syntax = stored.file_meta.TransferSyntaxUID
        lossy = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        np.testing.assert_allclose(image, expected, rtol=0, atol=int(lossy), err_msg=str(path))
