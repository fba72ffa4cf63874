id: neuralphy_admission_controller
label: Admission Controller
category: '[NeuralPHY]/Admission Control'
flags: [python]

parameters:
-   id: capacity
    label: Capacity
    dtype: real
    default: 100
-   id: peaks
    label: Peaks
    dtype: real_vector
    default: '[10, 2]'
-   id: target_loss
    label: Target Loss
    dtype: real
    default: 0.001
-   id: target_delay
    label: Target Delay
    dtype: real
    default: 0
    hide: ${ 'none' if target_delay else 'part' }
-   id: model
    label: Load From
    dtype: file_open
    default: ''
    hide: ${ 'none' if model else 'part' }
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
-   domain: message
    id: requests
-   domain: message
    id: pdus
    optional: true
-   domain: message
    id: reports

outputs:
-   domain: message
    id: decisions
-   domain: message
    id: pdus
    optional: true

asserts:
-   ${ capacity > 0 }
-   ${ min(peaks) > 0 }
-   ${ 0 < target_loss < 1 }
-   ${ target_delay >= 0 }
-   ${ neuralphy.grc.model_is_found_and_readable(model, "admission", optional=True) }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.admission_controller(
            capacity=${capacity}, peaks=${peaks}, target_loss=${target_loss},
            target_delay=${target_delay}, model=${grc.code_of(model)}, save_path=${save_path},
            force=${force})

documentation: |-
    Admits a connection only if the predicted cell loss stays within the target, and learns from the reports of a PDU Queue. Untrained, it reserves the peak rate of every connection, and it admits more as it learns.

    Capacity: what the link carries, in cells a slot.

    Peaks: the peak rate of each class of connection, in cells a slot.

    Target Loss: the share of all offered cells that may be lost.

    Target Delay: the mean wait that is allowed, in slots. With 0 there is no limit.

    Load From: a controller that this block or "neuralphy admission" saved, for the same capacity, peaks and targets.

    Save To: the file that receives the controller when the flowgraph stops. Leave it empty to save nothing.

    Replace File: allows a file from an earlier run to be overwritten. Otherwise that file is kept, and the new one gets a number.

    The requests port takes a dictionary with connection (a number or a name) and class (from 0), or with connection and release = True when the connection ends. The decisions port returns each request with admitted added. The pdus ports pass only the PDUs whose metadata names an admitted connection. Connect the reports port to that of the PDU Queue.

    A Function Probe on connections() gives the number admitted.

file_format: 1
