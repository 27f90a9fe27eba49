# The thesis's own model in every node: see docs/thesis.md. For study, not for moving a robot.
/**/retina:
  ros__parameters:
    max_rate: 5.0  # the later nodes keep only so many images to wait for their depth
/**/gist:
  ros__parameters:
    shape_model: thesis
    local_evidence: true
    working_size: 341
/**/disparity:
  ros__parameters:
    model: lcv  # on which chapter 5 segregates
/**/segregation:
  ros__parameters:
    method: queue
/**/attention:
  ros__parameters:
    saliency_model: thesis
/**/categorisation:
  ros__parameters:
    recogniser: thesis
    face_classifier: network
    vocabulary: false
