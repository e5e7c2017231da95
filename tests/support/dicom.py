"""DICOM files written by pydicom."""

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid

AXIAL = [1, 0, 0, 0, 1, 0]
SAGITTAL = [0, 1, 0, 0, 0, -1]
PATIENT = "Canary^Secret"


def dataset(pixels, photometric="MONOCHROME2", bits=None, **elements):
    data = pydicom.Dataset()
    data.SOPClassUID = uid.CTImageStorage
    data.Modality = "CT"
    data.PatientName = data.PatientID = data.SeriesDescription = PATIENT
    data.SeriesInstanceUID = "1.2.3"
    data.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    data.update(elements)
    return data


def item(**elements):
    """A sequence of one item."""
    data = pydicom.Dataset()
    data.update(elements)
    return [data]


def save(path, data):
    data.save_as(path, enforce_file_format=True)
    return path


def compressed(data, syntax, frames, fragments=1):
    data.PixelData = pydicom.encaps.encapsulate(frames, fragments, has_bot=False)
    data["PixelData"].VR = "OB"
    data.file_meta.TransferSyntaxUID = syntax
    return data


def for_decoder(pixels):
    """One frame that only the program isopleth-dicom can decode."""
    frame = bytes(imagecodecs.jpegls_encode(pixels))
    return compressed(dataset(pixels), uid.JPEGLSLossless, [frame])


def save_series(folder, volume, positions, orientation=AXIAL, names=None, each=None, **elements):
    """`each(z)` gives the elements of one slice."""
    folder.mkdir(exist_ok=True)
    for z, (plane, position) in enumerate(zip(volume, positions, strict=True)):
        data = dataset(
            plane,
            ImagePositionPatient=[round(float(value), 6) for value in position],
            ImageOrientationPatient=orientation,
            PixelSpacing=[0.5, 0.75],
            InstanceNumber=1,
            **elements,
            **(each(z) if each else {}),
        )
        save(folder / (names[z] if names else f"{z:02}.dcm"), data)
    return folder


def along_z(levels):
    return np.outer(levels, [0, 0, 1]) + np.array([-3, 4, 0])
