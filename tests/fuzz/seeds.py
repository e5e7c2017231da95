"""Writes small valid files for the fuzzer to start from: seeds.py FOLDER makes FOLDER/TARGET/."""

import gzip
import json
import struct
import sys
import tempfile
from pathlib import Path

import cv2
import imagecodecs
import mrcfile
import nibabel
import nrrd
import numpy as np
import rasterio
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid
from skimage import data as pictures

from support import dicom
from support.programs import PROGRAM, ROOT, run

RGBA = (np.arange(18 * 20 * 4).reshape(18, 20, 4) * 37 % 251).astype(np.uint8)
RGB = np.ascontiguousarray(RGBA[..., :3])
GRAY = np.ascontiguousarray(RGBA[..., 0])
DEEP = GRAY.astype(np.uint16) * 16
VOLUME = (np.arange(2 * 3 * 4 * 5).reshape(2, 3, 4, 5) * 37 % 251).astype(np.int16)


def picture(mode):
    return Image.fromarray(RGBA if "A" in mode else RGB).convert(mode)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def png(folder):
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
        picture(mode).save(folder / f"{mode}.png", dpi=(300, 200), exif=turned())
    picture("RGB").quantize(4).save(folder / "few.png", bits=2, transparency=1)
    picture("RGB").save(folder / "key.png", transparency=(0, 37, 74))
    picture("L").save(
        folder / "movie.png", save_all=True, append_images=[picture("1").convert("L")]
    )
    Image.fromarray(DEEP).save(folder / "deep.png", transparency=0)
    cv2.imwrite(folder / "deep-color.png", RGBA.astype(np.uint16) * 250)


def jpeg(folder):
    for mode in ["L", "RGB", "CMYK"]:
        for progressive in [False, True]:
            path = folder / f"{mode}-{progressive}.jpg"
            picture(mode).save(path, progressive=progressive, dpi=(300, 300), exif=turned())
    picture("RGB").save(folder / "restarts.jpg", subsampling=1, restart_marker_blocks=1)
    Image.fromarray(np.full((16, 16), 255, np.uint8)).save(folder / "mask.jpg", optimize=True)


def tiff(folder):
    for codec in [None, "lzw", "zlib", "packbits", "zstd", "jpeg", "webp"]:
        tifffile.imwrite(folder / f"{codec}.tif", RGB[:8], compression=codec, rowsperstrip=8)
    for dtype in ["?", "i1", ">u2", "i4", "u8", "f2", "f4", "f8"]:
        tifffile.imwrite(folder / f"{np.dtype(dtype).name}.tif", GRAY[:6].astype(dtype))
    for mode in ["P", "LA", "CMYK", "YCbCr", "LAB"]:
        Image.frombytes(mode, (9, 7), RGBA.tobytes()).save(folder / f"{mode}.tif", exif=turned())
    picture("1").save(folder / "fax.tif", compression="group4")
    tifffile.imwrite(folder / "tiles.tif", DEEP, tile=(16, 16), compression="zlib", predictor=True)
    tifffile.imwrite(folder / "packed.tif", DEEP, bitspersample=12, photometric="miniswhite")
    planes = {"photometric": "rgb", "planarconfig": "separate", "bigtiff": True}
    tifffile.imwrite(folder / "planes.tif", RGB.transpose(2, 0, 1), **planes)
    tifffile.imwrite(folder / "slide.tif", GRAY, description="Aperio |MPP = 0.5|", metadata=None)
    tifffile.imwrite(folder / "slide.tif", GRAY[::2, ::2], append=True, subfiletype=1)
    makers = {
        34682: b"\nPixelWidth=1e-9\nPixelHeight=1e-9\nResolutionY=2",
        34412: bytes(range(120)),
    }
    makers |= {33560: b"SIS0".ljust(58, b"\0") + b"\1\0\1\0\1\0\10\0\0\0", 33629: bytes(1)}
    for tag, value in makers.items():
        tifffile.imwrite(folder / f"{tag}.tif", GRAY, extratags=[(tag, "B", len(value), value)])


def tiff_axes(folder):
    stack = {"data": VOLUME.astype(np.uint8), "photometric": "minisblack"}
    imagej = {"axes": "ZCYX", "spacing": 2.5, "unit": "um", "finterval": 0.5, "Labels": ["a"] * 9}
    ome = {"axes": "TZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 2}
    for short in [False, True]:
        options = stack | {"truncate": short, "resolution": (2, 3)}
        tifffile.imwrite(folder / f"imagej-{short}.tif", imagej=True, metadata=imagej, **options)
        tifffile.imwrite(folder / f"shaped-{short}.tif", metadata={"axes": "CZYX"}, **options)
    tifffile.imwrite(folder / "volume.ome.tif", metadata=ome, **stack)
    with tifffile.TiffWriter(folder / "two.ome.tif") as file:
        file.write(RGB[:4, :5])
        file.write(GRAY[:2, :3])
    for name, transform in [("upright", (2, 0, 5e5, 0, -2, 4e6)), ("turned", (2, 1, 9, 1, -2, 9))]:
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(*transform), "nodata": 0}
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", 5, 4, 3, dtype="int16", **place
        ) as to:
            to.write(VOLUME[0])
            if name == "turned":
                to.write_mask(VOLUME[0, 0] > 50)


def pnm(folder):
    for name, pixels in [("gray.pgm", GRAY), ("deep.pgm", DEEP), ("rgb.ppm", RGB), ("1.pbm", GRAY)]:
        for binary in [0, 1]:
            cv2.imwrite(
                folder / f"{binary}{name}", pixels[:3, :9], [cv2.IMWRITE_PXM_BINARY, binary]
            )
    (folder / "comments.pgm").write_text("P2 # one\n2 1\n# two\n9\n3 9\nP2 1 1 1 1")


def bmp(folder):
    for mode in ["1", "L", "P", "RGB", "RGBA"]:
        picture(mode).resize((7, 5)).save(folder / f"{mode}.bmp")
    cv2.imwrite(folder / "alpha.bmp", RGBA[:5, :7])
    runs = bytes([3, 1, 0, 0, 0, 3, 1, 0, 1, 0, 0, 2, 0, 1, 0, 1])
    fields = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    for bits, compression, table, data in [
        (8, 1, bytes(range(8)), runs),
        (4, 2, bytes(range(8)), runs),
        (16, 3, fields, bytes(range(24))),
    ]:
        info = struct.pack("<3i2H6I", 40, 4, 3, 1, bits, compression, 0, 3000, 3000, 0, 0) + table
        start = b"BM" + struct.pack("<3I", 0, 0, 14 + len(info))
        (folder / f"{bits}-bits.bmp").write_bytes(start + info + data)


def webp(folder):
    for mode in ["RGB", "RGBA"]:
        picture(mode).save(folder / f"{mode}-lossy.webp", exif=turned())
        picture(mode).resize((7, 5)).save(folder / f"{mode}.webp", lossless=True)


def nifti(folder):
    affine = np.array([[0, -2, 0, 5], [1.5, 0, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1]])
    colors = RGBA[:4, :5].copy().view([(name, "u1") for name in "RGBA"])
    for i, values in enumerate([VOLUME, VOLUME[0].astype(">f4"), VOLUME[:, :, :, None], colors]):
        for version in [nibabel.Nifti1Image, nibabel.Nifti2Image]:
            image = version(values, affine, version.header_class(endianness="<>"[i % 2]))
            image.set_data_dtype(values.dtype)
            image.set_qform(affine, 1)
            image.set_sform(affine, i % 2)
            image.header.set_xyzt_units("mm", "sec")
            image.header.set_slope_inter(*((2, -9) if i == 0 else (None, None)))
            nibabel.save(image, folder / f"{version.__name__}-{i}.nii{'.gz' * (i == 2)}")
    (folder / "analyze").write_bytes(nibabel.Spm2AnalyzeImage(VOLUME, affine).header.binaryblock)


def nrrd_files(folder):
    placed = {
        "space": "left-posterior-superior",
        "kinds": ["vector", "domain", "domain", "domain"],
        "space directions": np.vstack([np.full(3, np.nan), np.diag([1, 2, 3])]),
        "space origin": [4, 5, 6],
        "space units": ["mm"] * 3,
    }
    timed = {"kinds": [*["space"] * 3, "time"], "spacings": [1, 2, 3, 4], "units": ["s"] * 4}
    for encoding in ["raw", "ascii", "gzip", "bzip2"]:
        for name, values, header in [("placed", VOLUME, placed), ("timed", VOLUME / 4, timed)]:
            nrrd.write(str(folder / f"{name}-{encoding}"), values, header | {"encoding": encoding})
    head = (
        "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 4 2\nencoding: raw\nkinds: RGBA-color domain\n"
    )
    (folder / "skips").write_text(head + "line skip: 1\nbyte skip: -1\n\nline\n..abcdefgh")
    (folder / "detached").write_text(head + "byte skip: 2\ndata file: input\n")


def metaimage(folder):
    for i, values in enumerate([GRAY[:3, :4], VOLUME[0] / 4, VOLUME]):
        image = SimpleITK.GetImageFromArray(values)
        image.SetOrigin([4, 5, 6])
        SimpleITK.WriteImage(image, folder / f"{i}.mha", useCompression=i == 1)
    head = "NDims = 4\nDimSize = 2 1 2 2\nElementType = MET_SHORT\nElementSize = 1 2 3 4\n"
    text = "BinaryData = False\nDistanceUnits = um\nElementDataFile = LOCAL\n1 2 3 4 5 6 7 8"
    (folder / "text").write_text(head + text)
    (folder / "detached").write_text(head + "HeaderSize = -1\nElementDataFile = input\n")


def mgh(folder):
    for name, values in [("a.mgh", VOLUME), ("b.mgz", VOLUME[0].astype("f4"))]:
        nibabel.save(nibabel.MGHImage(values, np.diag([2, 3, -4, 1])), folder / name)


def mrc(folder):
    for dtype in ["i1", ">i2", "u2", "f2", "f4"]:
        values = VOLUME if dtype == "u2" else VOLUME[0]
        with mrcfile.new(
            folder / f"{dtype[-2:]}.mrc", values.astype(dtype), overwrite=True
        ) as file:
            file.voxel_size = 1, 2, 3
            file.nstart = 4, 5, 6
    plain = (folder / "f4.mrc").read_bytes()
    (folder / "packed").write_bytes(gzip.compress(plain))
    for mode in [16, 101]:
        (folder / f"mode-{mode}").write_bytes(plain[:12] + bytes([mode]) + plain[13:])


def npy(folder):
    for i, values in enumerate([GRAY[:2] > 9, RGB[:2, :5].T, VOLUME.astype(">f2"), VOLUME[None]]):
        with open(folder / f"{i}.npy", "wb") as file:
            np.lib.format.write_array(file, values, version=(1 + i % 3, 0))


def gif(folder):
    few = picture("RGB").quantize(4)
    few.save(folder / "still.gif", transparency=1, interlace=True)
    for disposal in [1, 2, 3]:
        for name, other in [("own", picture("RGB").quantize(7)), ("shared", few.rotate(180))]:
            more = {"save_all": True, "append_images": [other, few], "disposal": disposal}
            few.save(folder / f"{name}-{disposal}.gif", **more)


def dicom_files(folder):
    item, plane = dicom.item, VOLUME[0, 0]
    place = {"ImageOrientationPatient": dicom.AXIAL, "PixelSpacing": [1, 2]}
    frames = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[0, z / 4, z]),
            PixelValueTransformationSequence=item(RescaleSlope=2, RescaleIntercept=z),
        )[0]
        for z in [0, 1, 2, 4, 5, 6.5]
    ]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=dicom.AXIAL),
        PixelMeasuresSequence=item(PixelSpacing=[1, 2], SliceThickness=1),
    )
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    table = item(LUTDescriptor=[4, 0, 16], LUTData=bytes(range(8)))
    palette = {"RedPaletteColorLookupTableDescriptor": [4, 0, 16]} | {
        f"{color}PaletteColorLookupTableData": bytes(range(8)) for color in ["Red", "Green", "Blue"]
    }
    sets = [
        dicom.dataset(plane, "MONOCHROME1", 12, PixelPaddingValue=0, RescaleSlope=0.5),
        dicom.dataset(VOLUME.reshape(6, 4, 5), **groups),
        dicom.dataset(
            VOLUME[0], ImagePositionPatient=[1, 2, 3], GridFrameOffsetVector=[0, 1, 2.5], **place
        ),
        dicom.dataset(VOLUME[0], FrameTime=40, ModalityLUTSequence=table),
        dicom.dataset(GRAY[:4, :5], "PALETTE COLOR", **palette),
        dicom.dataset(RGB[:4, :6], "YBR_FULL", PhotometricInterpretation="YBR_FULL_422"),
        dicom.dataset(RGB[:4, :5], "RGB", PlanarConfiguration=1),
    ]
    for i, data in enumerate(sets):
        dicom.save(folder / f"{i}.dcm", data)
    for syntax in [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]:
        sets[1].file_meta.TransferSyntaxUID = syntax
        sets[1]["SharedFunctionalGroupsSequence"].is_undefined_length = True
        dicom.save(folder / f"{syntax.keyword}.dcm", sets[1])


# Apart from the others, since each of these runs starts a program.
def dicom_compressed(folder):
    for syntax, encode in [
        (uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k")),
    ]:
        data = dicom.compressed(dicom.dataset(np.stack([GRAY] * 2)), syntax, [encode(GRAY)] * 2, 2)
        dicom.save(folder / f"{syntax.keyword}.dcm", data)
    data = dicom.dataset(DEEP)
    data.compress(uid.RLELossless)
    dicom.save(folder / "rle.dcm", data)


# Between them, their models have every key that the stored ones lack.
FITS = [
    "image.png --strokes strokes.png --min-pixels 3",
    "image.png -k 2 --texture --channels 0",
    "image.png -k 2 --method frfcm --gray",
    "image.png -k 2 --method kfcm --normalize spectra",
    "image.png -k 2 --method pcm --range 5,240",
    "image.png -k 2 --normalize images --smooth",
    "image.png -k 2 --normalize bands",
    "page.png",
]


def fitted_models(folder):
    Image.fromarray(RGB).save(folder / "image.png")
    Image.fromarray(pictures.page()).save(folder / "page.png")
    strokes = np.zeros_like(GRAY)
    strokes[2, 2:4], strokes[12, 9:11] = 1, 2
    Image.fromarray(strokes).save(folder / "strokes.png")
    for index, options in enumerate(FITS):
        run(PROGRAM, "fit", "-o", f"fit-{index}.json", *options.split(), cwd=folder)
    return sorted(folder.glob("*.json"))


def model(folder):
    with tempfile.TemporaryDirectory() as work:
        for path in [*(ROOT / "tests/cli/models").glob("*.json"), *fitted_models(Path(work))]:
            text = json.dumps(json.loads(path.read_text()))
            (folder / path.name).write_text(text)
            # Changed digits seldom make numbers like these.
            for number in ["1e308", "-1e308", "1e-320", "1e38"]:
                changed = text.replace("0.0,", f"{number},", 1)
                (folder / f"{path.stem}{number}.json").write_text(changed)


TARGETS = {
    "png": png,
    "jpeg": jpeg,
    "tiff": tiff,
    "tiff-axes": tiff_axes,
    "pnm": pnm,
    "bmp": bmp,
    "webp": webp,
    "nifti": nifti,
    "nrrd": nrrd_files,
    "metaimage": metaimage,
    "mgh": mgh,
    "mrc": mrc,
    "npy": npy,
    "gif": gif,
    "dicom": dicom_files,
    "dicom-compressed": dicom_compressed,
    "model": model,
}

if __name__ == "__main__":
    for target, write in TARGETS.items():
        seeds = Path(sys.argv[1], target)
        seeds.mkdir(parents=True, exist_ok=True)
        write(seeds)
        assert any(seeds.iterdir()), f"{target} has no seeds"
