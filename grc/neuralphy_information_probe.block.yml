id: neuralphy_information_probe
label: Information Probe
category: '[NeuralPHY]/Instruments'
flags: [python]

parameters:
-   id: inputs
    label: Inputs
    dtype: enum
    default: '2'
    options: ['1', '2']
    option_labels: [x, x and y]
    hide: part
-   id: item_type
    label: Type
    dtype: enum
    default: complex
    options: [complex, float, byte]
    hide: part
-   id: vlen_x
    label: Vector Length of x
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen_x == 1 else 'none' }
-   id: vlen_y
    label: Vector Length of y
    dtype: int
    default: '1'
    hide: ${ 'all' if inputs == '1' else 'part' if vlen_y == 1 else 'none' }
-   id: window
    label: Window
    dtype: int
    default: '128'
-   id: alpha
    label: Order
    dtype: real
    default: '1.01'
-   id: sigma
    label: Kernel Width
    dtype: raw
    default: None
    hide: ${ 'part' if sigma is None else 'none' }
-   id: stream
    label: Stream Outputs
    dtype: bool
    default: 'True'
    hide: part

inputs:
-   label: x
    domain: stream
    dtype: ${ item_type }
    vlen: ${ vlen_x }
-   label: y
    domain: stream
    dtype: ${ item_type }
    vlen: ${ vlen_y }
    hide: ${ inputs == '1' }

outputs:
-   label: S(x)
    domain: stream
    dtype: float
    hide: ${ not stream }
-   label: S(x|y)
    domain: stream
    dtype: float
    hide: ${ not stream or inputs == '1' }
-   label: I(x;y)
    domain: stream
    dtype: float
    hide: ${ not stream or inputs == '1' }
-   domain: message
    id: report
    optional: true

asserts:
-   ${ 2 <= window <= 4096 }
-   ${ 1 <= vlen_x <= 8192 and 1 <= vlen_y <= 8192 }
-   ${ alpha > 0 }
-   ${ sigma is None or sigma > 0 }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.information_probe(inputs=${inputs}, item_type="${item_type}", vlen_x=${vlen_x}, vlen_y=${vlen_y}, window=${window}, alpha=${alpha}, sigma=${sigma}, stream=${stream})

documentation: |-
    Measures the matrix-based Renyi entropy S(x) and, with two inputs, the conditional entropy S(x|y) and the mutual information I(x;y), in bits. Item i of x is paired with item i of y, so make up for any delay between them.

    It never slows the flowgraph. It measures on its own thread, with at most a quarter of a core, and skips and counts the windows that it has no time for, or that hold NaN.

    Inputs: x alone, or x and y.

    Type, Vector Length of x, Vector Length of y: the items of the inputs. A vector is one sample of that many dimensions.

    Window: the items in one measurement. No result exceeds log2 of it, and the cost grows as its cube.

    Order: the order α of the entropy. Shannon's entropy is the limit as it tends to 1.

    Kernel Width: the σ of the Gaussian kernel. None follows the scale of each input in each window. Values are comparable only at the same window and width.

    Stream Outputs: one float on each output for every measured window, for Qt sinks.

    The report port gives a dictionary with entropy, conditional_entropy, mutual_information, offset (the window's first item), measured and skipped.

file_format: 1
