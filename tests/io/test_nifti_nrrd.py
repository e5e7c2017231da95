"""NIfTI and NRRD against nibabel, pynrrd and SimpleITK."""

import bz2
import gzip
import itertools
import pickle

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

import isopleth
from support.volumes import assert_same_place

VOLUME = np.random.default_rng(0).choice(np.int16([10, 100, 120]), (5, 6, 7))
LABELS = np.searchsorted([10, 100, 120], VOLUME) + 1
VECTORS = np.random.default_rng(1).random((2, 5, 6, 7, 2), np.float32)
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def oblique(seed=0):
    turn = Rotation.random(random_state=seed).as_matrix() if seed else np.diag([-1, -1, 1])
    return nibabel.affines.from_matvec(turn * [0.5, 0.75, 2 * (-1) ** seed], [11, -22, 33])


def save_nifti(path, values=VOLUME, affine=None):
    nibabel.Nifti1Image(values.T, oblique(1) if affine is None else affine).to_filename(path)
    return path


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image, nibabel.Nifti1Pair])
@pytest.mark.parametrize("order", "<>")
def test_nifti_versions_orders_and_types(tmp_path, kind, order):
    for dtype in TYPES:
        path = tmp_path / ("a.hdr" if kind is nibabel.Nifti1Pair else "a.nii.gz")
        header = kind.header_class(endianness=order)
        kind(VOLUME.T.astype(dtype), oblique(3), header, dtype=dtype).to_filename(path)
        image = isopleth.read(path)
        np.testing.assert_array_equal(image.array, VOLUME.astype(dtype), strict=True)
        np.testing.assert_allclose(image.affine, oblique(3), atol=1e-6)


@pytest.mark.parametrize("dtype", TYPES)
def test_written_types(tmp_path, dtype):
    values = VOLUME.astype(dtype)[::-1]
    isopleth.write(tmp_path / "a.nii", values)
    isopleth.write(tmp_path / "a.nrrd", values)
    found = np.asarray(nibabel.load(tmp_path / "a.nii").dataobj)
    np.testing.assert_array_equal(found.T, values, strict=True)
    np.testing.assert_array_equal(nrrd.read(str(tmp_path / "a.nrrd"))[0].T, values, strict=True)


def test_both_forms_pass_and_no_text_does(cli, tmp_path):
    values = VOLUME.astype("f4")
    values[0, 0, 0] = np.nan
    source = nibabel.Nifti1Image(values.T[..., None], None)
    source.set_qform(oblique(1), 1)
    source.set_sform(oblique(2), 4)
    source.header.set_slope_inter(2, -5)
    for field in "descrip", "aux_file", "db_name", "intent_name":
        source.header[field] = "Canary"
    source.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Canary"))
    source.to_filename(tmp_path / "w.nii.gz")
    save_nifti(tmp_path / "w.nii", VOLUME * 0)

    record = cli.record("segment", "w.nii.gz", "-k", 3)
    assert (record["centers"], record["excluded"]) == ([[15], [195], [235]], 1)
    labels = nibabel.load(tmp_path / "w.labels.nii.gz")
    assert labels.shape == source.shape
    for name in "get_qform", "get_sform":
        np.testing.assert_equal(getattr(labels, name)(True), getattr(source, name)(True))
    assert b"Canary" not in gzip.decompress((tmp_path / "w.labels.nii.gz").read_bytes())


@pytest.mark.parametrize("seed", range(12))
def test_geometry_through_both_formats(tmp_path, seed):
    source = nibabel.Nifti1Image(VOLUME.T, None)
    source.set_qform(oblique(seed), 1)
    source.to_filename(tmp_path / "a.nii")
    for old, new in ("a.nii", "b.nrrd"), ("b.nrrd", "c.nii.gz"):
        image = pickle.loads(pickle.dumps(isopleth.read(tmp_path / old)))
        isopleth.write(tmp_path / new, image.array, like=image)
        assert_same_place(tmp_path / old, tmp_path / new)
    last = nibabel.load(tmp_path / "c.nii.gz")
    np.testing.assert_allclose([last.get_qform(), last.get_sform()], [oblique(seed)] * 2, atol=1e-5)


def test_time_vectors_and_colors(tmp_path):
    source = nibabel.Nifti1Image(VECTORS.transpose(3, 2, 1, 0, 4), oblique(2))
    source.header.set_xyzt_units("mm", "msec")
    source.header["pixdim"][4] = 1500
    source.to_filename(tmp_path / "a.nii")
    for old, new in ("a.nii", "b.nrrd"), ("b.nrrd", "c.nii.gz"):
        image = isopleth.read(tmp_path / old)
        np.testing.assert_array_equal(image, VECTORS)
        isopleth.write(tmp_path / new, image.array, like=image)
    found = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "b.nrrd"))
    np.testing.assert_array_equal(found, VECTORS)
    last = nibabel.load(tmp_path / "c.nii.gz")
    np.testing.assert_array_equal(last.dataobj, source.dataobj)
    np.testing.assert_allclose(last.affine, oblique(2), atol=1e-5)
    assert last.header.get_zooms()[3] == 1.5

    colors = np.random.default_rng(2).integers(0, 256, (5, 6, 7, 3), "u1")
    records = colors.view([(name, "u1") for name in "RGB"])[..., 0]
    image = isopleth.read(save_nifti(tmp_path / "rgb.nii", records))
    np.testing.assert_array_equal(image, colors)
    isopleth.write(tmp_path / "again.nii", image.array, like=image)
    assert (records == np.asarray(nibabel.load(tmp_path / "again.nii").dataobj).T).all()


def test_a_long_side_needs_the_second_version_and_threads_change_no_byte(tmp_path):
    values = np.random.default_rng(0).integers(0, 4, (40, 40000), "u1")
    for threads in 1, 3:
        isopleth.write(tmp_path / f"{threads}.nii.gz", values, threads=threads)
    assert (tmp_path / "1.nii.gz").read_bytes() == (tmp_path / "3.nii.gz").read_bytes()
    np.testing.assert_array_equal(np.asarray(nibabel.load(tmp_path / "1.nii.gz").dataobj).T, values)


def test_gzip_members_and_trailing_bytes(tmp_path):
    plain = save_nifti(tmp_path / "a.nii").read_bytes()
    for rest in b"", b"more":
        packed = gzip.compress(plain[:100]) + gzip.compress(plain[100:] + rest)
        (tmp_path / "b.nii.gz").write_bytes(packed)
        np.testing.assert_array_equal(isopleth.read(tmp_path / "b.nii.gz"), VOLUME)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_nrrd_encodings_and_channel_places(tmp_path, name, encoding):
    for place in range(4):
        kinds = ["domain"] * 3
        kinds.insert(place, "list")
        values = np.moveaxis(VECTORS[0].T, 0, place).astype("f4" if encoding == "ascii" else ">f4")
        nrrd.write(str(tmp_path / name), values, {"encoding": encoding, "kinds": kinds})
        np.testing.assert_array_equal(isopleth.read(tmp_path / name), VECTORS[0])


@pytest.mark.parametrize(
    ("fields", "body"),
    [
        ("encoding: raw\r\nbyte skip: -1", b"junk" + VOLUME.tobytes()),
        ("encoding: raw\r\nlineskip: 2\r\nbyteskip: 1", b"a\nb\nc" + VOLUME.tobytes()),
        ("encoding: bz2\r\nbyte skip: 3", bz2.compress(b"abc") + bz2.compress(VOLUME.tobytes())),
    ],
    ids=["end", "lines", "streams"],
)
def test_nrrd_skips(tmp_path, fields, body):
    header = "NRRD0004\r\ntype: short\r\ndimension: 3\r\nsizes: 7 6 5\r\nendian: little\r\n"
    (tmp_path / "a.nrrd").write_bytes(f"{header}{fields}\r\n\r\n".encode() + body)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.nrrd"), VOLUME)


@pytest.mark.parametrize("space", ["right-anterior-superior", "LAS", "left-posterior-superior"])
def test_nrrd_spaces(cli, tmp_path, space):
    directions, origin = oblique(5)[:3, :3].T, [1, 2, 3]
    header = {"space": space, "space directions": directions, "space origin": origin}
    nrrd.write(str(tmp_path / "a.nrrd"), VOLUME.T, header | {"content": "Canary", "name": "Canary"})
    for output in "b.nrrd", "b.nii":
        cli("segment", "a.nrrd", "-k", 3, "-o", output)
        assert_same_place(tmp_path / "a.nrrd", tmp_path / output)
        assert b"Canary" not in (tmp_path / output).read_bytes()
    labels, written = nrrd.read(str(tmp_path / "b.nrrd"))
    np.testing.assert_array_equal(labels.T, LABELS)
    np.testing.assert_array_equal(written["space directions"], directions)


def test_plane_from_itk(cli, tmp_path):
    plane = SimpleITK.GetImageFromArray(VOLUME[0])
    plane.SetSpacing((0.5, 2))
    plane.SetOrigin((3, 4))
    plane.SetDirection((0, 1, 1, 0))
    for name in "a.nrrd", "a.nii":
        SimpleITK.WriteImage(plane, tmp_path / name)
        assert_same_place(tmp_path / name, tmp_path / cli.record("segment", name)["output"])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    isopleth.write(tmp_path / name, VOLUME[:2])
    whole = (tmp_path / name).read_bytes()
    for length in range(8, len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(OSError, match=f"{name}: .*truncated"):
            isopleth.read(tmp_path / name)


def test_huge_claims_are_refused(tmp_path):
    header = nibabel.Nifti2Header()
    header.set_data_shape((2_000_000, 2_000_000))
    text = "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2000000 2000000\nencoding: {}\n\n1"
    texts = [text.format(encoding).encode() for encoding in ("raw", "gzip", "bzip2", "ascii")]
    for content in header.binaryblock, gzip.compress(header.binaryblock), *texts:
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(OSError, match="2000000 x 2000000 pixels need"):
            isopleth.read(tmp_path / "a")


def test_another_grid_is_an_error(cli, tmp_path):
    save_nifti(tmp_path / "a.nii")
    moved = oblique(1)
    moved[0, 3] += 1
    save_nifti(tmp_path / "moved.nii", affine=moved)
    for words in ["--mask", "moved.nii"], ["moved.nii", "--stack"]:
        said = cli("segment", "a.nii", *words, status=1).stderr
        assert "moved.nii is on another grid: they lie up to 2.0 pixels apart" in said
    image = isopleth.read(tmp_path / "a.nii")
    with pytest.raises(ValueError, match="another grid"):
        isopleth.segment(image, mask=isopleth.read(tmp_path / "moved.nii"))
    assert isopleth.segment(image, mask=image).excluded == 0
    SimpleITK.WriteImage(SimpleITK.ReadImage(tmp_path / "a.nii"), tmp_path / "same.nrrd")
    isopleth.write(tmp_path / "nowhere.tif", VOLUME)
    assert (
        cli.record("info", "a.nii", "same.nrrd", "--stack", "--mask", "nowhere.tif")["channels"]
        == 2
    )


def reordered(source, order, signs):
    path = source.with_name("turned.nii")
    nibabel.load(source).as_reoriented(np.c_[order, signs]).to_filename(path)
    return path


def test_all_48_orders_of_a_grid_are_one_grid(tmp_path):
    image = isopleth.read(save_nifti(tmp_path / "a.nii"))
    source = save_nifti(tmp_path / "truth.nii", LABELS.astype("u1") - 1)
    for order in itertools.permutations(range(3)):
        for signs in itertools.product([1, -1], repeat=3):
            other = isopleth.read(reordered(source, order, signs))
            np.testing.assert_array_equal(isopleth.segment(image, 2, mask=other).labels, LABELS - 1)
            assert isopleth.evaluate(image, truth=other).accuracy == 1
            assert isopleth.evaluate(other, image=image).mse == 0


def test_each_command_reorients_its_second_file(cli, tmp_path):
    reordered(save_nifti(tmp_path / "a.nii"), [2, 0, 1], [-1, 1, -1])
    record = cli.record("segment", "a.nii", "turned.nii", "--stack", "-k", 3, "-o", "b.nii")
    assert record["centers"] == [[10, 10], [100, 100], [120, 120]]
    assert cli.record("evaluate", "b.nii", "--truth", "turned.nii")["accuracy"] == 1
    record = cli.record("evaluate", "b.nii", "--image", "turned.nii", "--truth", "a.nii")
    assert (record["mse"], record["accuracy"]) == (0, 1)
    record = cli.record("compare", "a.nii", "--truth", "turned.nii", "--methods", "kmeans", "-k", 3)
    assert record["methods"][0]["accuracy"] == 1


@pytest.mark.parametrize(("qform", "sform", "voxel"), [(0, 2, 8), (1, 1, 8), (1, 4, 1)])
def test_sizes_follow_the_sform_unless_it_leads_to_a_template(cli, tmp_path, qform, sform, voxel):
    source = nibabel.Nifti1Image(VOLUME.T, None)
    source.set_qform(np.eye(4), qform)
    source.set_sform(np.diag([2, 2, 2, 1]), sform)
    source.to_filename(tmp_path / "a.nii")
    record = cli.record("segment", "a.nii", "-k", 3)
    assert sum(record["sizes"]) == VOLUME.size * voxel
    assert "different voxel sizes" in record["notices"][0]
    assert_same_place(tmp_path / "a.nii", tmp_path / record["output"])


@pytest.mark.parametrize("unit", ["micron", "meter"])
def test_units_of_nifti_reach_itk_through_nrrd(cli, tmp_path, unit):
    source = nibabel.Nifti1Image(VOLUME.T, oblique() * [[8], [8], [8], [1]])
    source.header.set_xyzt_units(unit)
    source.to_filename(tmp_path / "a.nii")
    cli("segment", "a.nii", "-k", 3, "-o", "b.nrrd")
    first, second = (SimpleITK.ReadImage(tmp_path / name) for name in ("a.nii", "b.nrrd"))
    np.testing.assert_allclose(second.GetSpacing(), first.GetSpacing(), rtol=1e-6)
    assert cli.record("evaluate", "b.nrrd", "--truth", "a.nii")["accuracy"] == 1


def save_nrrd(path, fields, values=VOLUME, encoding="utf-8"):
    sizes = " ".join(map(str, values.shape[::-1]))
    header = f"NRRD0004\ntype: short\ndimension: {values.ndim}\nsizes: {sizes}\nendian: little\n"
    path.write_bytes(f"{header}encoding: raw\n{fields}\n\n".encode(encoding) + values.tobytes())
    return path


@pytest.mark.parametrize(
    ("fields", "axes"),
    [
        ("space dimension: 2\nspace directions: none (0.5,0) (0,2)", "yxc"),
        ("space dimension: 2\nspace directions: (0.5,0) (0,2) none", "yxc"),
        ("spacings: nan 0.5 2", "yxc"),
        ("spacings: 0.5 2 nan", "zyx"),
        ("axis mins: 0 0 0\naxis maxs: 3 12 5\ncenters: node cell ???", "zyx"),
    ],
)
def test_nrrd_axes_without_kinds(tmp_path, fields, axes):
    image = isopleth.read(save_nrrd(tmp_path / "a.nrrd", fields))
    assert (image.axes, image.spacing[-2:]) == (axes, (2, 0.5))


@pytest.mark.parametrize("centers", ["node node node", "cell cell cell", "??? ??? ???"])
def test_nrrd_axis_mins_are_an_origin(cli, tmp_path, centers):
    save_nrrd(tmp_path / "a.nrrd", f"spacings: 1 3 2\naxis mins: 10 20 30\ncenters: {centers}")
    output = tmp_path / cli.record("segment", "a.nrrd", "-k", 3)["output"]
    assert_same_place(tmp_path / "a.nrrd", output)
    assert isopleth.read(output).unit == ""


@pytest.mark.parametrize("output", ["b.nrrd", "b.nii"])
def test_an_unknown_slice_distance_stays_unknown(cli, tmp_path, output):
    save_nrrd(tmp_path / "a.nrrd", 'spacings: 0.5 2 nan\nunits: "mm" "mm" "mm"')
    assert "sizes" not in cli.record("segment", "a.nrrd", "-k", 3, "-o", output)
    assert "sizes" not in cli.record("segment", output, "-k", 3)
    assert SimpleITK.ReadImage(tmp_path / output).GetSpacing()[:2] == (0.5, 2)


def test_a_nrrd_header_with_a_byte_order_mark(tmp_path):
    path = save_nrrd(tmp_path / "a.nrrd", "# from Notepad", encoding="utf-8-sig")
    np.testing.assert_array_equal(isopleth.read(path), VOLUME)


def test_page_and_sizes(tmp_path):
    path = save_nifti(tmp_path / "a.nii")
    plane = isopleth.read(path, page=3)
    np.testing.assert_array_equal(plane, VOLUME[3])
    np.testing.assert_allclose(plane.affine[:, 3], oblique(1) @ [0, 0, 3, 1], atol=1e-5)
    for image, size, unit in (plane, 0.375, "mm^2"), (isopleth.read(path), 0.75, "mm^3"):
        result = isopleth.segment(image, k=3)
        np.testing.assert_allclose(result.sizes, result.counts * size, rtol=1e-6)
        assert result.size_unit == unit


def test_the_overlay_does_not_depend_on_the_stored_order(cli, tmp_path):
    first = nibabel.load(save_nifti(tmp_path / "a.nii", affine=oblique()))
    first.as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename(tmp_path / "b.nii")
    cli("segment", "a.nii", "b.nii", "-k", 3, "--overlay")
    assert (tmp_path / "a.overlay.png").read_bytes() == (tmp_path / "b.overlay.png").read_bytes()


def test_real_files(data):
    volumes = sorted((data / "formats").glob("n*/*"))
    assert volumes
    for path in volumes:
        if ".nii" in path.name:
            peer = nibabel.load(path)
            np.testing.assert_array_equal(isopleth.read(path), peer.get_fdata().T)
            np.testing.assert_allclose(isopleth.read(path).affine, peer.affine, atol=1e-5)
        elif path.suffix != ".raw":
            np.testing.assert_array_equal(isopleth.read(path), nrrd.read(str(path))[0].T)


def test_the_voxels_of_a_pair_name_their_header(cli, tmp_path):
    nibabel.save(nibabel.Nifti1Pair(np.ones((4, 5, 6), "i2"), np.eye(4)), tmp_path / "a.img")
    assert "give a.hdr" in cli("info", "a.img", status=1).stderr
    (tmp_path / "b.img").write_bytes(b"values")
    (tmp_path / "b.hdr").write_text("ENVI\nsamples = 3\nlines = 2\n")
    assert "NIfTI pair" not in cli("info", "b.img", status=1).stderr
    (tmp_path / "b.img").unlink()
    assert cli.record("info", ".")["shape"] == [6, 5, 4]
