id: neuralphy_principal_subspace
label: Principal Subspace
category: '[NeuralPHY]/Hebbian Networks'
flags: [python]

parameters:
-   id: type
    label: Type
    dtype: enum
    default: complex
    options: [complex, float]
    hide: part
-   id: vector
    label: Ports
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: [One vector, One a channel]
    hide: part
-   id: n_in
    label: Inputs
    dtype: int
    default: 4
-   id: n_out
    label: Outputs
    dtype: int
    default: 1
-   id: rule
    label: Rule
    dtype: enum
    default: '"subspace"'
    options: ['"subspace"', '"ordered"']
    option_labels: [Subspace, Ordered components]
    hide: ${ 'all' if n_out == 1 else 'none' }
-   id: memory
    label: Memory
    dtype: int
    default: 32768
-   id: frozen
    label: Frozen
    dtype: bool
    default: 'False'
-   id: weights
    label: Load From
    dtype: file_open
    default: ''
    hide: ${ 'none' if weights else 'part' }
-   id: save_path
    label: Save To
    dtype: file_save
    default: ''
    hide: ${ 'none' if save_path else 'part' }
-   id: force
    label: Replace File
    dtype: bool
    default: 'False'
    hide: ${ 'part' if save_path else 'all' }

inputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ n_in if vector else 1 }
    multiplicity: ${ 1 if vector else n_in }
-   domain: message
    id: freeze
    optional: true
-   domain: message
    id: weights
    optional: true
-   domain: message
    id: save
    optional: true

outputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ n_out if vector else 1 }
    multiplicity: ${ 1 if vector else n_out }

asserts:
-   ${ 1 <= n_out <= n_in <= 1024 }
-   ${ memory >= 8 }
-   ${ neuralphy.grc.model_is_found_and_readable(weights, "hebbian", optional=True) }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.principal_subspace(
            n_in=${n_in}, n_out=${n_out}, rule=${rule}, memory=${memory},
            type="${type}", vector=${vector}, weights=${grc.code_of(weights)}, frozen=${frozen},
            save_path=${save_path}, force=${force})
    callbacks:
    - set_frozen(${frozen})
    - <%! from neuralphy import grc %>set_weights(${grc.code_of(weights)})

documentation: |-
    Learns the strongest directions of its zero-mean inputs, and passes those. With one output it is Oja's neuron, which combines antennas without knowing the channel.

    Type: complex or real samples.

    Ports: one port that carries a vector of all channels, or one port for each channel.

    Inputs and Outputs: the number of channels that come in, and of directions that are kept.

    Rule: Subspace gives any orthonormal basis, and Ordered gives the principal components, strongest first.

    Memory: the number of samples over which the input's covariance is averaged. A short memory follows a drift more closely, and a long one is more accurate. There is no learning rate to set. Zeros and NaNs are not learned from.

    Frozen: holds the weights. The freeze port does the same.

    Load From: a saved network of this kind and size to start from. The weights port takes one too.

    Save To: the file that receives the network on any message to the save port, and when the flowgraph stops. Leave it empty to save nothing.

    Replace File: allows a file from an earlier run to be overwritten. Otherwise that file is kept, and the new one gets a number.

    A Function Probe can read weights(), and information(), which gives the bits a sample that pass and the Infomax optimum.

file_format: 1
