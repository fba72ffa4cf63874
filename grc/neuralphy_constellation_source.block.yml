id: neuralphy_constellation_source
label: Constellation Search
category: '[NeuralPHY]/Modems'
flags: [python]

parameters:
-   id: m
    label: Points (M)
    dtype: int
    default: 16
-   id: n
    label: Dimensions (N)
    dtype: int
    default: 2
-   id: snr_db
    label: SNR (dB)
    dtype: raw
    default: None
    hide: part
-   id: steps
    label: Steps
    dtype: raw
    default: None
    hide: part
-   id: samples_per_step
    label: Samples per Step
    dtype: int
    default: 1024
-   id: seed
    label: Seed
    dtype: int
    default: 0

inputs:
-   domain: message
    id: restart
    optional: true

outputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: modem
    optional: true

asserts:
-   ${ 2 <= m <= 1024 }
-   ${ 1 <= n <= 64 }
-   ${ samples_per_step >= 1 }
-   ${ seed >= 0 }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.constellation_source(m=${m}, n=${n}, snr_db=${snr_db}, steps=${steps}, samples_per_step=${samples_per_step}, seed=${seed})
    callbacks:
    - set_seed(${seed})

documentation: |-
    Runs the gradient search of Liu et al. while the flowgraph runs, and streams the current points over and over, so that a constellation sink shows them settle. Put a throttle after it: the search takes one step for each Samples per Step.

    Points (M) and Dimensions (N): the size of the constellation, and the real dimensions of each point.

    SNR (dB): the SNR at which the search lowers the error rate. None chooses one at which the points pack closely.

    Steps: None is the paper's count, 1,000 up to two dimensions and 3,000 above.

    Samples per Step: the search takes one step for so many output samples, so the throttle sets its pace.

    Seed: a new seed, or any message on the restart port, starts again from new random points. This search finds a local optimum; "neuralphy design" searches more widely.

    The modem port carries the points to a Mapper or a Demapper, which take M up to 256. It sends them at the start, every 25 steps, and at the end, when they also get good bit labels.

file_format: 1
