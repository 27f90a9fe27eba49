# The grasps on some objects, best first, and why the others have none.
Grasp[] grasps
Refusal[] refusals
