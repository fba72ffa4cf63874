id: neuralphy_learning_rx
label: Learning Receiver
category: '[NeuralPHY]/Live Learning'
flags: [python]

parameters:
-   id: modem
    label: First Modem
    dtype: raw
    default: '"qam-64"'
    options: ['"qpsk"', '"8psk"', '"qam-16"', '"qam-64"', '"qam-256"']
-   id: peak
    label: Peak Amplitude
    dtype: real
    default: '2.0'
-   id: address
    label: Feedback Address
    dtype: string
    default: tcp://127.0.0.1:5601
-   id: soft
    label: Output
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Labels, LLRs]
    option_attributes:
        dtype: [byte, float]
-   id: save_path
    label: Save As
    dtype: file_save
    default: learned-modem.safetensors
-   id: force
    label: Replace File
    dtype: bool
    default: 'False'
    hide: ${ 'part' if save_path else 'all' }
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: save
    optional: true

outputs:
-   domain: stream
    dtype: ${ soft.dtype }
-   domain: message
    id: feedback
    optional: true
-   domain: message
    id: symbols
    optional: true
-   domain: message
    id: status
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ peak > 0 }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.learning_rx(modem=${modem}, peak=${peak}, address=${address}, soft=${soft}, save_path=${save_path}, force=${force}, seed=${seed})

documentation: |-
    Demaps the frames of a Learning Transmitter, at one sample a symbol, with any gain, phase and carrier offset. Beside the stream it fits a model of the link, trains better points through that, and offers them to the transmitter. A frame whose points it does not have is dropped and reported, never demapped with others. It loads torch.

    First Modem, Peak Amplitude: the same as the transmitter's.

    Feedback Address: where offers are published over ZeroMQ. Nothing is encrypted or signed, so keep it on 127.0.0.1 or a network that you trust. Leave it empty to use only the "feedback" port.

    Output: one label a byte, or ln(P(1)/P(0)) of each bit, most significant first. The first item of each frame has the tag frame_number.

    Save As: the points and their decoder are written here on any message to "save", and when the flowgraph stops. A file from an earlier run is kept, and the new one gets a number, unless Replace File is set.

    symbols: received symbols, as a PDU for a constellation sink.

    status: a dictionary with frames, lost, mismatched, changes, restarts, since, problem, and the ser, gmi and n0 of the latest known symbols.

file_format: 1
