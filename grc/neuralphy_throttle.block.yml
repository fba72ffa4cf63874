id: neuralphy_throttle
label: Portable Throttle
category: '[NeuralPHY]/Instruments'
flags: [throttle, python]

parameters:
-   id: type
    label: Type
    dtype: enum
    options: [complex, float, int, short, byte]
    option_attributes:
        size: [gr.sizeof_gr_complex, gr.sizeof_float, gr.sizeof_int, gr.sizeof_short, gr.sizeof_char]
    hide: part
-   id: samples_per_second
    label: Rate
    dtype: real
    default: samp_rate
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }

inputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ vlen }

outputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ vlen }

asserts:
-   ${ vlen > 0 }
-   ${ samples_per_second > 0 }

templates:
    imports: from gnuradio import blocks
    make: |-
        blocks.throttle(${type.size} * ${vlen}, ${samples_per_second})
        self.${id}.set_max_noutput_items(max(1, int(${samples_per_second} / 20)))
    callbacks:
    - set_sample_rate(${samples_per_second})

documentation: |-
    GNU Radio's own blocks.throttle, for flowgraphs that must open on every release of 3.10. Later releases deprecate the Throttle that earlier ones have, and earlier ones lack its successor. It passes at most a twentieth of a second at a time, so that plots move smoothly.

    Type and Vector Length: the items that pass.

    Rate: in items a second. It can change while the flowgraph runs.

file_format: 1
