# The tests compare ResNet-18 with timm's, which does not use the torchvision that timm asks for.
python -m pip install -q --no-deps 'timm==1.0.*'
