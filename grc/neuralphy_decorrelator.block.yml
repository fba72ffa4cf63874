id: neuralphy_decorrelator
label: Decorrelator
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
-   id: n
    label: Channels
    dtype: int
    default: 4
-   id: beta
    label: Output Power
    dtype: real
    default: 1.0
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
    vlen: ${ n if vector else 1 }
    multiplicity: ${ 1 if vector else n }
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
    vlen: ${ n if vector else 1 }
    multiplicity: ${ 1 if vector else n }

asserts:
-   ${ 1 <= n <= 1024 }
-   ${ beta > 0 }
-   ${ memory >= 8 }
-   ${ not weights or neuralphy.grc.model_is_found_and_readable(weights, "hebbian") }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.decorrelator(
            n=${n}, beta=${beta}, memory=${memory},
            type="${type}", vector=${vector}, weights=${weights}, frozen=${frozen},
            save_path=${save_path}, force=${force})
    callbacks:
    - set_frozen(${frozen})
    - set_weights(${weights})

documentation: |-
    Learns to make its channels uncorrelated, each with the Output Power. It only reduces: what is weaker than that passes unchanged. Set it a little above the wanted signal's power, and a strong interferer is whitened away.

    Memory: the samples over which the input is averaged. Less follows a drift more closely; more is more accurate. There is no learning rate to set. Zeros and NaNs teach nothing.

    Frozen: holds the weights. Load From: a saved network of this kind and size. Save To: written at the end, and on a "save" message; a file that is already there is kept unless Replace File is on.

    Function Probes can read weights(), and information(): the bits a sample that pass, and the Infomax optimum.

file_format: 1
