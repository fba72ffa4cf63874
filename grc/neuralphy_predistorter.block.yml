id: neuralphy_predistorter
label: Predistorter
category: '[NeuralPHY]/Channels'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: file_open
    default: dpd-amplifier

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(model, "predistorter") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.predistorter(model=${grc.code_of(model)})
    callbacks:
    - <%! from neuralphy import grc %>set_model(${grc.code_of(model)})

documentation: |-
    Distorts any signal ahead of a power amplifier, so that the two together are linear. Put it last before the radio's sink. The sample rate should be three to five times the signal's bandwidth.

    Model: a file from "neuralphy train predistorter", made at this sample rate, frequency and gain. It can change while running. "dpd-amplifier" is for the simulated stage power_amplifier of the Channel block, and not for a real amplifier.

    The input and the output are limited to the largest amplitude that was measured.

    There is no delay, and tags stay on their samples. The block looks ahead by a few tens of samples, so it holds those back until a tx_eob tag, or until the input has stopped for a quarter of a second.

    A trained transmitter has a predistorter of its own, and needs no such block.

file_format: 1
