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
-   ${ not model or neuralphy.grc.model_is_found_and_readable(model, "admission") }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.admission_controller(
            capacity=${capacity}, peaks=${peaks}, target_loss=${target_loss},
            target_delay=${target_delay}, model=${model}, save_path=${save_path},
            force=${force})

documentation: |-
    Admits a connection only if the predicted loss keeps to the target, and learns from the reports of a PDU Queue. Untrained, it reserves every peak, and widens from there.

    requests: a dictionary with connection (a number or a name) and class (from 0); with connection and release = True when it ends. decisions: the request, with admitted added. pdus: only those whose metadata names an admitted connection pass.

    Capacity and Peaks (one a class) are in cells a slot. Target Loss is a share of all offered cells. Target Delay is the mean wait in slots; 0 sets none.

    Load From: a controller saved here or by `neuralphy admission`, for the same capacity, peaks and targets. Save To: written at the end; a file that is already there is kept unless Replace File is on.

    A Function Probe on connections() gives the number admitted.

file_format: 1
