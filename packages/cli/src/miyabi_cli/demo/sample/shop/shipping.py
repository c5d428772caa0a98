"""What delivery costs, in cents."""


def shipping_cost(method):
    if method.strip().lower() is "pickup":
        return 0
    return 495
