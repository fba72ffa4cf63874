id: neuralphy_pdu_callers
label: PDU Callers
category: '[NeuralPHY]/Admission Control'
flags: [python]

parameters:
-   id: sources
    label: Sources
    dtype: raw
    default: '[neuralphy.admission.on_off(10, on=5, off=45), neuralphy.admission.on_off(2, on=5, off=5)]'
-   id: requests
    label: Requests a Slot
    dtype: real_vector
    default: '[0.01, 0.01]'
-   id: holding
    label: Holding Time
    dtype: real
    default: 500
-   id: cell_bytes
    label: Cell Bytes
    dtype: int
    default: 53
-   id: seed
    label: Seed
    dtype: int
    default: 0
    hide: part

inputs:
-   domain: message
    id: clock
-   domain: message
    id: decisions

outputs:
-   domain: message
    id: requests
-   domain: message
    id: pdus

asserts:
-   ${ len(sources) == len(requests) }
-   ${ min(requests) >= 0 }
-   ${ holding > 0 and cell_bytes >= 1 }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.pdu_callers(
            sources=${sources}, requests=${requests}, holding=${holding},
            cell_bytes=${cell_bytes}, seed=${seed})
    callbacks:
    - set_requests(${requests})

documentation: |-
    Simulated callers, for trying an Admission Controller. Each asks to connect on the requests port, and hears the answer on decisions. Once admitted, it sends the cells of its source as PDUs until it releases the connection. Each message on the clock port is one slot.

    Sources: the traffic of each class, from neuralphy.admission.on_off(peak, on, off) or neuralphy.admission.read_sources(path).

    Requests a Slot: the mean number of new callers of each class. It can change while the flowgraph runs.

    Holding Time: the mean length of a connection, in slots.

    Cell Bytes: the length of each PDU.

    Seed: the same seed gives the same traffic.

file_format: 1
