id: neuralphy_learning_tx
label: Learning Transmitter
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
-   id: save_path
    label: Save As
    dtype: file_save
    default: learned-points.safetensors
-   id: force
    label: Replace File
    dtype: bool
    default: 'False'
    hide: ${ 'part' if save_path else 'all' }

inputs:
-   domain: stream
    dtype: byte
-   domain: message
    id: feedback
    optional: true
-   domain: message
    id: save
    optional: true

outputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: points
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ peak > 0 }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.learning_tx(modem=${modem}, peak=${peak}, address=${address}, save_path=${save_path}, force=${force})

documentation: |-
    Sends labels, one a byte, in frames that also probe the channel, at one sample a symbol. It takes the better points that a Learning Receiver offers, and names the points in each frame's header, so both ends change at the same frame. Damaged or unsuitable feedback is refused with a warning. Tags do not pass.

    First Modem: the points to begin with, which must lie within the peak. Give both ends the same.

    Peak Amplitude: no sample is larger, whatever the feedback says. Give both ends the same.

    Feedback Address: where the receiver publishes its offers over ZeroMQ. Leave it empty to use only the "feedback" port, with a return link of your own.

    Save As: the learned points are written here on any message to "save", and when the flowgraph stops. A file from an earlier run is kept, and the new one gets a number, unless Replace File is set.

    points: the points in use, as a PDU for a constellation sink.

file_format: 1
