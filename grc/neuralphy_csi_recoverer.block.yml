id: neuralphy_csi_recoverer
label: CSI Recoverer
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: file_open
    default: csi-48
-   id: fft_len
    label: FFT Length
    dtype: int
    default: '64'

inputs:
-   domain: stream
    dtype: byte

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ fft_len }

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(model, "compressor") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.csi_recoverer(model=${grc.code_of(model)}, fft_len=${fft_len})

documentation: |-
    Turns the bits of a CSI Compressor, one a byte, back into channel responses of about unit power, in centred order. The stream must start with the first bit of a code. A byte that is not 0 or 1 is logged and ends the flowgraph.

    Model: the name or file of a compressor; both ends need the same one. The shipped csi-48 takes 48 bits for the 52 carriers of the default frame, on simulated indoor channels. "neuralphy train compressor --responses FILE" fits one to your own channels, which can need far fewer.

    FFT Length: the length of each response vector.

    A tag moves to the first output item of its response.

file_format: 1
