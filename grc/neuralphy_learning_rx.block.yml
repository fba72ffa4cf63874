id: neuralphy_learning_rx
label: Learning Receiver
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
-   ${ 2 <= samples_per_symbol <= 64 }
-   ${ 0.05 <= rolloff <= 1 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.learning_rx(modem=${grc.code_of(modem)}, peak=${peak}, address=${address}, soft=${soft}, save_path=${save_path}, force=${force}, seed=${seed}, samples_per_symbol=${samples_per_symbol}, rolloff=${rolloff})

documentation: |-
    Decodes the frames of a Learning Transmitter from a radio's samples, with its own matched filter, timing and carrier recovery, and equaliser. Beside the stream it fits a model of the link, trains better points through that, and offers them to the transmitter. A frame whose points it does not have is dropped and reported, never demapped with others. It loads torch.

    First Modem, Peak Amplitude, Samples/Symbol, Roll-off: the same as the transmitter's.

    Feedback Address: where offers are published over ZeroMQ. Nothing is encrypted or signed, so keep it on 127.0.0.1 or a network that you trust. Leave it empty to use only the "feedback" port.

    Output: one label a byte, or ln(P(1)/P(0)) of each bit, most significant first. The first item of each frame has the tag frame_number. A frame that fails its CRC is counted, and still put out, with its errors.

    Save As: the file that receives the points and their decoder on any message to the save port, and when the flowgraph stops. Leave it empty to save nothing.

    Replace File: allows a file from an earlier run to be overwritten. Otherwise that file is kept, and the new one gets a number.

    Seed: makes the random choices of the learning repeatable.

    The symbols port gives received symbols, as a PDU for a constellation sink.

    The status port gives a dictionary with frames, failed, lost, mismatched, changes, restarts, since, problem, and the ser, gmi and n0 of the latest known symbols. Its first_ser, first_gmi and first_n0 are those before any learning. A Function Probe on summary() gives the gain as a line of text.

file_format: 1
