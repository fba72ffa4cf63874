id: neuralphy_modem
label: Modem
category: '[NeuralPHY]/Modems'
flags: [show_id, python]

parameters:
-   id: model
    label: Name or File
    dtype: file_open
    default: qam-16

value: ${ neuralphy.grc.modem_variable(model) }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    var_make: self.${id} = ${id} = neuralphy.grc.modem_variable(${model})
    callbacks:
    - self.set_${id}(neuralphy.grc.modem_variable(${model}))

documentation: |-
    A variable that holds a modem. Put its ID in the Modem field of our blocks, or in the Constellation field of stock blocks. Stock blocks get the points, unscaled, and decide by distance; ours also use the modem's learned decoder.

    Name or File: a standard constellation (qpsk, 8psk, qam-16 ...), a shipped model (gs-64, ae-7-4 ...), a model file, or a CSV or .npy file of points.

file_format: 1
