id: neuralphy_pdu_queue
label: PDU Queue
category: '[NeuralPHY]/Admission Control'
flags: [python]

parameters:
-   id: capacity
    label: Capacity
    dtype: real
    default: 100
-   id: buffer_cells
    label: Buffer
    dtype: real
    default: 200
-   id: interval
    label: Interval
    dtype: int
    default: 500
-   id: cell_bytes
    label: Cell Bytes
    dtype: int
    default: 53
-   id: overhead
    label: Overhead
    dtype: int
    default: 0
    hide: part

inputs:
-   domain: message
    id: clock
-   domain: message
    id: pdus

outputs:
-   domain: message
    id: pdus
    optional: true
-   domain: message
    id: reports
    optional: true

asserts:
-   ${ capacity > 0 }
-   ${ buffer_cells >= 0 and overhead >= 0 }
-   ${ interval >= 1 and cell_bytes >= 1 }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.pdu_queue(
            capacity=${capacity}, buffer_cells=${buffer_cells}, interval=${interval},
            cell_bytes=${cell_bytes}, overhead=${overhead})

documentation: |-
    A finite queue of PDUs in front of a transmitter, which measures its own loss and delay. Each message on the clock port, from a Message Strobe for instance, is one slot. A PDU that does not fit is lost whole.

    Capacity: the cells that leave in each slot. Keep it within what the transmitter can send.

    Buffer: the cells that may go on waiting after a slot.

    Interval: the slots between two reports.

    Cell Bytes and Overhead: a PDU of L bytes counts as ceil(L / Cell Bytes) + Overhead cells. The overhead stands for the frame's preamble and header.

    The reports port gives a dictionary with offered and lost (in cells), delay (the mean, in slots) and slots. A Function Probe can read loss(), delay() and load().

file_format: 1
