id: neuralphy_dataset_sink
label: Dataset Sink
category: '[NeuralPHY]/Networks'
flags: [python]

parameters:
-   id: path
    label: Folder
    dtype: file_save
    default: frames
-   id: force
    label: Replace Dataset
    dtype: bool
    default: 'False'
    hide: ${ 'part' if path else 'all' }
-   id: waveform
    label: Waveform
    dtype: enum
    default: ofdm
    options: [ofdm, single_carrier, wifi, other]
    option_labels: [OFDM, Single carrier, Wi-Fi, Other]
-   id: modem
    label: Modem
    dtype: file_open
    default: qpsk
    hide: ${ 'none' if str(waveform) in ('ofdm', 'single_carrier') else 'all' }
-   id: modems
    label: More Modems
    dtype: raw
    default: '[]'
    hide: ${ 'all' if str(waveform) == 'wifi' else 'none' if modems else 'part' }
-   id: format
    label: Format
    dtype: raw
    default: neuralphy.ofdm.FrameFormat(bps_payload=2)
    hide: ${ 'none' if str(waveform) == 'other' else 'all' }
-   id: antennas
    label: Antennas
    dtype: int
    default: '1'
    hide: ${ 'part' if antennas == 1 else 'none' }
-   id: estimator
    label: Estimator
    dtype: file_open
    default: auto
    hide: ${ 'all' if str(waveform) == 'single_carrier' else 'part' }
-   id: sample_rate
    label: Sample Rate
    dtype: raw
    default: None
    hide: part

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ antennas }

outputs:
-   domain: message
    id: pdus
    optional: true
-   domain: message
    id: symbols
    optional: true
-   domain: message
    id: channel
    optional: true
-   domain: message
    id: counters
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ all(map(neuralphy.grc.model_is_found_and_readable, modems, ["modem"] * len(modems))) }
-   ${ neuralphy.grc.estimator_is_a_method_or_a_readable_model(estimator) }
-   ${ 1 <= antennas <= 8 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.dataset_sink(
            path=${path},
            % if str(waveform) == 'other':
            format=${format},
            % elif str(waveform) == 'wifi':
            format=neuralphy.wifi.FrameFormat(),
            % else:
            format=neuralphy.${waveform}.FrameFormat(modem=${grc.code_of(modem)}),
            % endif
            % if str(waveform) != 'wifi':
            modems=${modems},
            % endif
            % if str(waveform) != 'single_carrier':
            estimator=${grc.code_of(estimator)},
            % endif
            antennas=${antennas},
            sample_rate=${sample_rate},
            force=${force})

documentation: |-
    A packet receiver that writes every frame it finds to a dataset: the received cells, pilots, channel, noise, LLRs, true and decoded bits, and why it failed. With Test Pattern set on the transmitter, failed frames have their true bits too, and the function summary gives BLER, BER and GMI for a Function Probe. They are also logged at the end.

    Folder: where the dataset goes, as .npy files that are valid at every moment. GRC takes a relative path from the flowgraph's folder. Leave it empty to measure without writing.

    Replace Dataset: lets a new run replace the dataset of an earlier one.

    Waveform: our OFDM or single-carrier frame with its default settings, Wi-Fi, or any other Format. Each header names its own code.

    Modem: the transmitter's, as a name or a model file. It may be your own imported receiver.

    More Modems: a list, such as ["qpsk", "gs-64"], of others that the transmitter may change to.

    Format: a Python expression for a FrameFormat, such as one with other carriers or another pulse. The default is the stock OFDM Transmitter's frame with QPSK.

    Antennas: one input for each, up to 8. They must share a clock and an oscillator.

    Estimator: the channel estimator, as a method, a model's name or a path.

    Sample Rate: gives each frame a time. A USRP's rx_rate tag does the same.

    The pdus, symbols, channel and counters ports are those of the OFDM Packet Receiver, so no second receiver is needed.

file_format: 1
