id: neuralphy_csi_recoverer
label: CSI Recoverer
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: '"csi-48"'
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
    imports: import neuralphy
    make: neuralphy.blocks.csi_recoverer(model=${model}, fft_len=${fft_len})

documentation: |-
    Turns the bits of a CSI Compressor, one a byte, back into channel responses of about unit power, in centred order. The stream must start with the first bit of a code. A byte that is not 0 or 1 is logged and ends the flowgraph.

    Model: a name or a path in quotes; both ends need the same one. "csi-48" takes 48 bits for the 52 carriers of the default frame, on simulated indoor channels. "neuralphy train compressor --responses FILE" makes one for your own, which needs far fewer.

    A tag moves to the first output item of its response.

file_format: 1
