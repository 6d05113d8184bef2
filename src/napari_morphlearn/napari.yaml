name: napari-morphlearn
display_name: MorphLearn
visibility: public
categories: [Segmentation, Image Processing, Annotation, Measurement]
contributions:
  commands:
    - id: napari-morphlearn.optimizer
      title: Gold Sample Optimizer
      python_name: napari_morphlearn.widgets.optimizer.dock:GoldSampleOptimizer
    - id: napari-morphlearn.apply
      title: Apply Procedure
      python_name: napari_morphlearn.widgets.apply.dock:ApplyProcedure
    - id: napari-morphlearn.training
      title: GSE Training
      python_name: napari_morphlearn.widgets.gse_training.dock:GseTraining
    - id: napari-morphlearn.recognition
      title: GSE Recognition
      python_name: napari_morphlearn.widgets.gse_recognition.dock:GseRecognition
    - id: napari-morphlearn.review
      title: Review Results
      python_name: napari_morphlearn.widgets.review.dock:ReviewResults
    - id: napari-morphlearn.reader
      title: Open an image as a folder run reads it, or a model, project or results folder in its dock
      python_name: napari_morphlearn.widgets.reader:get_reader
    - id: napari-morphlearn.circle
      title: Open the sample 'circle'
      python_name: napari_morphlearn.samples:circle
    - id: napari-morphlearn.rectangle
      title: Open the sample 'rectangle'
      python_name: napari_morphlearn.samples:rectangle
    - id: napari-morphlearn.triangle
      title: Open the sample 'triangle'
      python_name: napari_morphlearn.samples:triangle
    - id: napari-morphlearn.corners
      title: Open the sample 'corners'
      python_name: napari_morphlearn.samples:corners
    - id: napari-morphlearn.pellet_surface
      title: Open the sample 'pellet surface'
      python_name: napari_morphlearn.samples:pellet_surface
    - id: napari-morphlearn.pellet_tray
      title: Open the sample 'tray of pellets'
      python_name: napari_morphlearn.samples:pellet_tray
    - id: napari-morphlearn.nuclei_stack
      title: Open the sample 'nuclei in a z-stack'
      python_name: napari_morphlearn.samples:nuclei_stack
    - id: napari-morphlearn.stained_cells
      title: Open the sample 'cells, nuclei and spots'
      python_name: napari_morphlearn.samples:stained_cells
    - id: napari-morphlearn.coins
      title: Open the sample 'coins'
      python_name: napari_morphlearn.samples:coins
  widgets:
    - { command: napari-morphlearn.optimizer, display_name: Gold Sample Optimizer }
    - { command: napari-morphlearn.apply, display_name: Apply Procedure }
    - { command: napari-morphlearn.training, display_name: GSE Training }
    - { command: napari-morphlearn.recognition, display_name: GSE Recognition }
    - { command: napari-morphlearn.review, display_name: Review Results }
  menus:
    napari/layers/measure:
      - command: napari-morphlearn.review
    napari/layers/segment:
      - command: napari-morphlearn.optimizer
      - command: napari-morphlearn.apply
    napari/layers/classify:
      - command: napari-morphlearn.training
      - command: napari-morphlearn.recognition
  readers:
    - command: napari-morphlearn.reader
      filename_patterns: [
        "*.morphlearn", "*report.html",
        "*.morph.json", "*.gse.json", "*.tif", "*.tiff", "*.btf", "*.tf8", "*.tf2",
        "*.stk", "*.lsm", "*.svs", "*.ndpi", "*.qptiff", "*.scn", "*.bif", "*.png",
        "*.jpg", "*.jpeg", "*.jpe", "*.jfif", "*.jp2", "*.j2k", "*.jpf", "*.jpx",
        "*.bmp", "*.pgm", "*.ppm", "*.pbm", "*.pnm", "*.gif", "*.webp", "*.mrc",
        "*.mrcs", "*.map", "*.rec", "*.st", "*.ali", "*.nd2", "*.lif", "*.czi", "*.npy",
        "*.zarr"
      ]
      accepts_directories: true
  sample_data:
    - { command: napari-morphlearn.pellet_surface, key: pellet, display_name: Pellet surface with cracks and pits (synthetic) }
    - { command: napari-morphlearn.pellet_tray, key: tray, display_name: "Tray of pellets, cracked, pitted or chipped (synthetic)" }
    - { command: napari-morphlearn.nuclei_stack, key: stack, display_name: Nuclei in a z-stack (synthetic) }
    - { command: napari-morphlearn.stained_cells, key: cells, display_name: "Cells, nuclei and spots (synthetic)" }
    - { command: napari-morphlearn.circle, key: circle, display_name: Subjective circle (synthetic) }
    - { command: napari-morphlearn.rectangle, key: rectangle, display_name: Subjective rectangle (synthetic) }
    - { command: napari-morphlearn.triangle, key: triangle, display_name: Subjective triangle (synthetic) }
    - { command: napari-morphlearn.corners, key: corners, display_name: Rectangle from its corners (synthetic) }
    - { command: napari-morphlearn.coins, key: coins, display_name: Coins (scikit-image) }
