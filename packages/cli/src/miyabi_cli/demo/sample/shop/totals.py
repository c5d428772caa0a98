"""What an order comes to, in cents."""


def order_total(lines):
    return sum(price * quantity for price, quantity in lines)
