id: neuralphy_channel
label: Channel
category: '[NeuralPHY]/Channels'
flags: [python]

parameters:
-   id: stages
    label: Stages
    dtype: raw
    default: '"rapp"'
    options: ['"rapp"', '"saleh"', '"channel_a(n0=0.015)"', '"gain(3), rapp, iq_imbalance, dc(0.05)"',
        '"multipath, carrier_offset(0.002), awgn(0.001)"']
-   id: doppler
    label: Doppler
    dtype: raw
    default: None
    hide: ${ 'part' if doppler is None else 'none' }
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
-   ${ neuralphy.grc.doppler_is_in_range_and_a_stage_fades(stages, doppler) }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: neuralphy.blocks.channel(stages=${stages}, seed=${seed}, doppler=${doppler})
    callbacks:
    - set_stages(${stages})
    - set_doppler(${doppler})

documentation: |-
    The channels that modems are trained through, in a flowgraph: amplifiers, multipath, Doppler, offsets and noise. Tags pass.

    Stages: text in quotes that lists the stages in order, with commas. It can change while running, so f"gain({drive_db}), rapp" follows a slider. The stages and their defaults are:

    rapp(smoothness=2, saturation=1): a solid-state amplifier
    saleh(alpha_a=2, beta_a=1, alpha_p=1.047, beta_p=1): a travelling-wave tube
    power_amplifier(drive=2.5, smoothness=2, twist=0.3): a converter that clips, then an amplifier with AM/PM
    measured_amplifier(path): a model from "neuralphy train amplifier"
    phase_noise(sigma=0.05): radians, drawn anew for each sample
    rayleigh(coherent=False): a fade, drawn anew for each sample
    iq_imbalance(db=1, degrees=5)
    gain(db), rotation(degrees), dc(i, q=0)
    awgn(n0): the noise power of a complex sample
    channel_a(n0=0): rapp, phase_noise and awgn
    multipath(profile="TDL-A", spread=1.5, doppler=0): fading paths, 8 samples late; the spread is in samples RMS
    flat_fading(doppler=0): one fading path
    taps([1, 0.3j]), echo(delay, db=-6, degrees=0): fixed paths
    carrier_offset(frequency), tone(frequency, db=0): in cycles a sample
    clock_error(ppm): resamples, 16 samples late
    phase_walk(sigma=0.001): Wiener phase noise, in radians a sample

    Doppler: the largest shift of the multipath and flat_fading stages, in cycles a sample, up to 0.01. That is speed * frequency / 3e8 / samp_rate, with the speed in m/s. It can follow a slider, and the fading goes on from where it was. None keeps what the stages say.

    Seed: the same seed gives the same noise and fading.

file_format: 1
