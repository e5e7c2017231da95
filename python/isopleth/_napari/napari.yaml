name: isopleth
display_name: isopleth
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: isopleth.panel
      title: Segment
      python_name: isopleth._napari.panel:Panel
    - id: isopleth.read
      title: Open an image with its pixel size
      python_name: isopleth._napari.files:reader_for
    - id: isopleth.write
      title: Save labels with their image's geometry
      python_name: isopleth._napari.files:write_labels
  widgets:
    - command: isopleth.panel
      display_name: Segment
  readers:
    - command: isopleth.read
      accepts_directories: true
      filename_patterns: [
        "*.bif", "*.bil", "*.bip", "*.bmp", "*.bsq", "*.btf", "*.dcm", "*.dicom", "*.gif", "*.hdr",
        "*.hgt", "*.ima", "*.j2k", "*.jfif", "*.jp2", "*.jpe", "*.jpeg", "*.jpg", "*.jpx", "*.lsm",
        "*.mgh", "*.mgh.gz", "*.mgz", "*.mha", "*.mhd", "*.mrc", "*.mrc.gz", "*.mrcs", "*.mrxs",
        "*.nc", "*.nc4", "*.ndpi", "*.nhdr", "*.nii", "*.nii.gz", "*.npy", "*.nrrd", "*.pbm",
        "*.pgm", "*.png", "*.pnm", "*.ppm", "*.qptiff", "*.scn", "*.stk", "*.svs", "*.tf8", "*.tif",
        "*.tiff", "*.vms", "*.vmu", "*.vrt", "*.webp", "*.zarr",
      ]
  writers:
    - command: isopleth.write
      display_name: labels with geometry
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .ome.tif, .png, .nii.gz, .nii, .nrrd, .mha, .ome.zarr]
