id: neuralphy_learning_tx
label: Learning Transmitter
category: '[NeuralPHY]/Live Learning'
flags: [python]

parameters:
-   id: modem
    label: First Modem
    dtype: file_open
    default: qam-64
-   id: peak
    label: Peak Amplitude
    dtype: real
    default: '2.0'
-   id: code
    label: Code
    dtype: enum
    default: '"ldpc-2/3"'
    options: ['"ldpc-1/3"', '"ldpc-1/2"', '"ldpc-2/3"', '"ldpc-3/4"', '"ldpc-5/6"', '"none"']
    option_labels: [LDPC 1/3, LDPC 1/2, LDPC 2/3, LDPC 3/4, LDPC 5/6, Uncoded]
-   id: samples_per_symbol
    label: Samples/Symbol
    dtype: int
    default: '4'
-   id: rolloff
    label: Roll-off
    dtype: real
    default: '0.25'
    hide: part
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
-   ${ 2 <= samples_per_symbol <= 64 }
-   ${ 0.05 <= rolloff <= 1 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.learning_tx(modem=${grc.code_of(modem)}, peak=${peak}, address=${address}, save_path=${save_path}, force=${force}, code=${code}, samples_per_symbol=${samples_per_symbol}, rolloff=${rolloff})

documentation: |-
    Sends labels, one a byte, in coded single-carrier frames with known symbols to learn from. Its output goes to a radio as it is, with no further filter. It takes the better points that a Learning Receiver offers, and announces the points with each frame, so both ends change at the same frame. Damaged or unsuitable feedback is refused with a warning. Tags do not pass.

    First Modem: the points to begin with, which must lie within the peak. Give both ends the same.

    Peak Amplitude: no sample is larger, whatever the feedback says; a pulse that overshoots is clipped. Give both ends the same.

    Code: protects the labels' bits. Each frame names it.

    Samples/Symbol and Roll-off: of the root-raised-cosine pulse. Give both ends the same.

    Feedback Address: where the receiver publishes its offers over ZeroMQ. Leave it empty to use only the "feedback" port, with a return link of your own.

    Save As: the file that receives the learned points on any message to the save port, and when the flowgraph stops. Leave it empty to save nothing.

    Replace File: allows a file from an earlier run to be overwritten. Otherwise that file is kept, and the new one gets a number.

    The points port gives the points in use, as a PDU for a constellation sink.

file_format: 1
