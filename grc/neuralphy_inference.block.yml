id: neuralphy_inference
label: Inference (ONNX)
category: '[NeuralPHY]/Networks'
flags: [python]

parameters:
-   id: path
    label: ONNX File
    dtype: file_open
    default: modulation-classifier
-   id: mode
    label: Ports Carry
    dtype: string
    default: vectors
    options: [vectors, streams, pdus]
    option_labels: [Vectors, Streams, PDUs]
-   id: complex_inputs
    label: Complex Inputs
    dtype: raw
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: complex_outputs
    label: Complex Outputs
    dtype: raw
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: length
    label: Free Length
    dtype: int
    default: '0'
    hide: ${ 'none' if length else 'part' }
-   id: step
    label: Step
    dtype: int
    default: '0'
    hide: ${ 'all' if mode != 'streams' else 'none' if step else 'part' }
-   id: overlap_save
    label: Overlap-Save
    dtype: bool
    default: 'False'
    hide: ${ 'part' if mode == 'streams' else 'all' }
-   id: state
    label: State
    dtype: raw
    default: '{}'
    hide: ${ 'none' if state else 'part' }
-   id: constants
    label: Constants
    dtype: raw
    default: '{}'
    hide: ${ 'none' if constants else 'part' }
-   id: narrow
    label: 64 Bits as 32
    dtype: bool
    default: 'False'
    hide: part
-   id: batch
    label: Batch
    dtype: int
    default: '0'
    category: Speed
    hide: part
-   id: threads
    label: Threads
    dtype: int
    default: '0'
    category: Speed
    hide: part

# GRC's ports are a fixed list, so each asks whether the model has it. locals() holds the fields.
# Ports are evaluated before the imports are.
inputs:
-   domain: stream
    label: in0
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][0].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][0].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][0].hide }
    # Never optional. This is where GRC shows why a model is refused.
    optional: ${ not __import__("neuralphy").blocks.inference.grc_ports(locals(), strict=True) }
-   domain: stream
    label: in1
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][1].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][1].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][1].hide }
-   domain: stream
    label: in2
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][2].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][2].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][2].hide }
-   domain: stream
    label: in3
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][3].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][3].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][3].hide }
-   domain: stream
    label: in4
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][4].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][4].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][4].hide }
-   domain: stream
    label: in5
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][5].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][5].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][5].hide }
-   domain: stream
    label: in6
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][6].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][6].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][6].hide }
-   domain: stream
    label: in7
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][7].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][7].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[0][7].hide }
-   domain: message
    id: in
    hide: ${ mode != 'pdus' }

outputs:
-   domain: stream
    label: out0
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][0].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][0].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][0].hide }
-   domain: stream
    label: out1
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][1].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][1].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][1].hide }
-   domain: stream
    label: out2
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][2].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][2].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][2].hide }
-   domain: stream
    label: out3
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][3].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][3].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][3].hide }
-   domain: stream
    label: out4
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][4].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][4].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][4].hide }
-   domain: stream
    label: out5
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][5].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][5].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][5].hide }
-   domain: stream
    label: out6
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][6].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][6].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][6].hide }
-   domain: stream
    label: out7
    dtype: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][7].dtype }
    vlen: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][7].vlen }
    hide: ${ __import__("neuralphy").blocks.inference.grc_ports(locals())[1][7].hide }
-   domain: message
    id: out
    hide: ${ mode != 'pdus' }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        neuralphy.blocks.inference(
            path=${path},
            mode=${mode},
            complex_inputs=${complex_inputs},
            complex_outputs=${complex_outputs},
            length=${length},
            step=(${step} if ${mode} == "streams" else 0),
            overlap_save=(${overlap_save} and ${mode} == "streams"),
            state=${state},
            constants=${constants},
            narrow=${narrow},
            batch=${batch},
            threads=${threads},
        )
    callbacks:
    - set_constants(${constants})

documentation: |-
    Runs any ONNX model. The ports are the model's inputs and outputs, in its order. The first axis of each is the batch axis, and a row is what lies along the others. float16 ports are float, and booleans are bytes. Tags follow their row, and the end of a stream is kept.

    ONNX File: a path. The default, modulation-classifier, is an example: it takes 128 symbols as (2, 128), and gives the probabilities of BPSK, QPSK, 8PSK and 16-QAM. A model with a custom operator, or one that is damaged or too large, is refused.

    Ports Carry: with Vectors an item is a row. With Streams an item is one number, and rows lie end to end. With PDUs the data is the first input and the first output, and the others are in the metadata under their names.

    Complex Inputs, Complex Outputs: Yes, or a list of names, carries a row's last or first axis of 2 as complex numbers.

    Free Length: the size of any free axis within a row. At 0, each PDU sets its own.

    Step: the items from one window to the next; at 0 windows do not overlap.

    Overlap-Save: keeps the middle Step items of each output that is as long as the window, so that it lines up with the input.

    State: inputs that are fed from outputs, starting from zero, as in {"h": "h_next"}. They have no port.

    Constants: inputs that are settings, as in {"n0": 0.1}. They have no port.

    64 Bits as 32: carries int64 as int and float64 as float, which stock blocks take.

    Batch: the most rows in one run; at 0 the quickest is measured.

    Threads: at 0, one for each core.

file_format: 1
