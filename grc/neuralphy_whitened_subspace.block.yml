id: neuralphy_whitened_subspace
label: Whitened Subspace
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
-   id: beta
    label: Output Power
    dtype: real
    default: 1.0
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
-   ${ beta > 0 }
-   ${ memory >= 8 }
-   ${ not weights or neuralphy.grc.model_is_found_and_readable(weights, "hebbian") }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.whitened_subspace(
            n_in=${n_in}, n_out=${n_out}, beta=${beta}, rule=${rule}, memory=${memory},
            type="${type}", vector=${vector}, weights=${weights}, frozen=${frozen},
            save_path=${save_path}, force=${force})
    callbacks:
    - set_frozen(${frozen})
    - set_weights(${weights})

documentation: |-
    A Principal Subspace followed by a Decorrelator: passes the strongest directions of its inputs, uncorrelated and each reduced to the Output Power.

    Memory: the samples over which the input is averaged. Less follows a drift more closely; more is more accurate. There is no learning rate to set. Zeros and NaNs teach nothing.

    Frozen: holds the weights. Load From: a saved network of this kind and size. Save To: written at the end, and on a "save" message; a file that is already there is kept unless Replace File is on.

    Function Probes can read weights(), and information(): the bits a sample that pass, and the Infomax optimum.

file_format: 1
