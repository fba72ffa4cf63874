id: neuralphy_csi_compressor
label: CSI Compressor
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
    dtype: complex
    vlen: ${ fft_len }

outputs:
-   domain: stream
    dtype: byte

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(model, "compressor") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.csi_compressor(model=${grc.code_of(model)}, fft_len=${fft_len})

documentation: |-
    Sends each OFDM channel response in a fixed number of bits, one bit a byte. Responses come in centred order, as the Channel Estimator gives them. Each is scaled to unit power: its phase and timing are sent, and its gain is not. An all-zero or NaN response gives zero bits, and spoils no other.

    Model: the name or file of a compressor; both ends need the same one. The shipped csi-48 takes 48 bits for the 52 carriers of the default frame, on simulated indoor channels. "neuralphy train compressor --responses FILE" fits one to your own channels, which can need far fewer.

    FFT Length: the length of each response vector.

    A tag moves to the first output item of its response.

file_format: 1
