id: neuralphy_channel
label: Channel
category: '[NeuralPHY]/Channels'
flags: [python]

parameters:
-   id: stages
    label: Stages
    dtype: raw
    default: '"rapp"'
    options: ['"rapp"', '"saleh"', '"channel_a(n0=0.015)"', '"gain(3), rapp, iq_imbalance, dc(0.05)"']
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
-   ${ neuralphy.grc.channel_stages_are_known_and_valid(stages) }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.channel(stages=${stages}, seed=${seed})
    callbacks:
    - set_stages(${stages})

documentation: |-
    The channels that modems are trained through, in a flowgraph: power amplifiers and other memoryless faults. There is no delay, and tags pass.

    Stages: text in quotes that lists the stages in order, with commas. It can change while running, so f"gain({drive_db}), rapp" follows a slider. The stages and their defaults are:

    rapp(smoothness=2, saturation=1): a solid-state amplifier
    saleh(alpha_a=2, beta_a=1, alpha_p=1.047, beta_p=1): a travelling-wave tube
    phase_noise(sigma=0.05): radians, drawn anew for each sample
    rayleigh(coherent=False): a fade, drawn anew for each sample
    iq_imbalance(db=1, degrees=5)
    gain(db), rotation(degrees), dc(i, q=0)
    awgn(n0): the noise power of a complex sample
    channel_a(n0=0): rapp, phase_noise and awgn

file_format: 1
